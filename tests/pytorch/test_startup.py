# SPDX-License-Identifier: MIT
"""What is settled when a process starts, so each test has one of its own."""

import os
import subprocess
import sys
import textwrap


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_device_takes_another_name_and_strict_mode_from_the_environment():
    code = """
        import os, torch
        assert not hasattr(torch, "npu") and not torch.accel.is_initialized()
        x = torch.ones(2, device="accel")
        print(x + 1)
        try:
            x.median()
        except torch.accel.FallbackError as error:
            print(error, flush=True)
        if os.fork() == 0:
            try:
                x + 1
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    lines = python(code, NPU_TORCH_NAME="accel", NPU_STRICT="1").stdout.splitlines()
    assert lines[0] == "tensor([2., 2.], device='accel:0')"
    assert "aten::median cannot run on the NPU" in lines[1]
    assert "'spawn'" in lines[2]


def test_a_model_runs_again_after_device_faults():
    code = """
        import torch
        model, x = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh()), torch.ones(1, 4)
        expected = model(x)
        model.to("npu")
        for _ in range(6):
            try:
                print(torch.allclose(model(x.to("npu")).cpu(), expected, atol=1e-6))
            except RuntimeError as error:
                print("failed" if "NPU error" in str(error) else error)
    """
    outcomes = python(code, NPU_SIM="fault=dma-error@3+firmware-trap@6").stdout.split()
    assert outcomes[:2] == ["True", "failed"]
    assert outcomes[-1] == "True"
    assert set(outcomes) == {"True", "failed"}


def test_torch_imports_without_a_device():
    code = """
        import torch
        print(torch.npu.is_available(), torch.npu.device_count())
        try:
            torch.ones(1, device="npu")
        except RuntimeError as error:
            print(error)
    """
    output = python(code, NPU_DEVICE="/nonexistent/accel9").stdout
    assert output.startswith("False 0\n")
    assert "/nonexistent/accel9" in output


def test_torch_imports_when_our_package_is_broken(tmp_path):
    (tmp_path / "npu_stack.py").write_text("raise OSError('damaged')")
    path = f"{tmp_path}:{os.environ['PYTHONPATH']}"
    done = python("import torch; print(torch.ones(2).sum().item())", PYTHONPATH=path)
    assert done.stdout == "2.0\n"
    assert "NPU device is not available: damaged" in done.stderr
