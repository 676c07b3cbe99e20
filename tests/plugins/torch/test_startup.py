# SPDX-License-Identifier: MIT
"""What is settled when a process starts, so each test has one of its own."""

import os
import signal
import subprocess
import sys
import textwrap
import time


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
    lines = python(code, NPU_TORCH_NAME="accel", NPU_STRICT="true").stdout.splitlines()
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


def test_what_a_failed_job_was_to_write_cannot_be_read():
    code = """
        import pytest, torch
        x = torch.ones(3).to("npu")
        good, bad = x + 1, x + 2
        with pytest.raises(RuntimeError, match="job failed"):
            torch.npu.synchronize()
        for use in (bad.cpu, bad.neg, bad[1:].zero_):
            with pytest.raises(RuntimeError, match="has no values"):
                use()
        print(good.tolist(), bad.copy_(x).tolist())
    """
    assert python(code, NPU_SIM="fault=dma-error@2").stdout == "[2.0, 2.0, 2.0] [1.0, 1.0, 1.0]\n"


def test_daemon_threads_do_not_spoil_the_exit():
    code = """
        import threading, torch
        x, running = torch.ones(64, 64).to("npu"), threading.Barrier(3)
        def work(step):
            step()
            running.wait()
            while True:
                step()
        for step in (lambda: x @ x, lambda: (x + x).sum().item()):
            threading.Thread(target=work, args=[step], daemon=True).start()
        running.wait()
    """
    assert python(code).stderr == ""


def test_ctrl_c_ends_a_wait_and_then_the_process():
    """The jobs would take a quarter of an hour or more."""
    code = """
        import torch
        x, weights = torch.ones(1, 256, 256, 256).to("npu"), torch.ones(16, 256, 31, 31).to("npu")
        torch.conv2d(x, weights)
        print(flush=True)
        for _ in range(1000):
            torch.conv2d(x, weights)
        torch.npu.synchronize()
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            child.kill()
    assert child.returncode in (1, -signal.SIGINT)


def test_a_gpu_stays_the_accelerator_unless_the_npu_is_asked_for():
    code = """
        import os, torch, _npu_stack_torch
        torch.cuda.device_count = lambda: 1
        _npu_stack_torch.autoload()
        print(torch.accelerator.current_accelerator(), hasattr(torch, "npu"))
        os.environ["NPU_TORCH_NAME"] = "npu"
        _npu_stack_torch.autoload()
        print(torch.accelerator.current_accelerator(), hasattr(torch, "npu"))
    """
    assert python(code, TORCH_DEVICE_BACKEND_AUTOLOAD="0").stdout == "cuda False\nnpu True\n"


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


def test_a_program_for_the_cpu_stays_there(tmp_path):
    code = """
        import os, torch
        from torch.distributed import checkpoint
        model, x = torch.nn.Linear(2, 2), torch.randn(4, 2)
        expected = model(x)
        assert torch.equal(torch.nn.DataParallel(model)(x), expected) and model.weight.is_cpu
        for workers in (0, 1):
            (batch,) = torch.utils.data.DataLoader(x, 4, pin_memory=True, num_workers=workers)
            assert torch.equal(batch, x)
        checkpoint.save({"x": x}, checkpoint_id=os.environ["SAVED"], no_dist=True)
        loaded = {"x": torch.zeros(4, 2)}
        checkpoint.load(loaded, checkpoint_id=os.environ["SAVED"], no_dist=True)
        assert torch.equal(loaded["x"], x) and not torch.npu.is_initialized()
        moved = torch.nn.DataParallel(model).to("npu")
        torch.testing.assert_close(moved(x.to("npu")).cpu(), expected)
    """
    python(code, SAVED=str(tmp_path))
