# SPDX-License-Identifier: MIT
"""The stock ONNX Runtime in the VM, through the kernel's driver."""

import sys
from pathlib import Path

import numpy as np
import onnx
import snake
from onnx_support import BUILD, PATIENCE, assert_close, execute, floats, model_of, on_cpu, work_done
from snake_graph import snake_graph


def test_the_provider_runs_in_a_guest_outlives_a_fault_and_takes_a_kernel(tmp_path, monkeypatch):
    model = model_of(
        """(float[N, 3, 32, 32] x) => (float[N, 10] y) {
            c = Conv <pads = [1, 1, 1, 1]> (x, w)
            r = Relu(c)
            p = GlobalAveragePool(r)
            f = Flatten(p)
            y = Gemm(f, d)
        }""",
        w=floats(16, 3, 3, 3),
        d=floats(16, 10),
    )
    feed = {"x": floats(2, 3, 32, 32)}
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "model.onnx")
    np.save("x.npy", feed["x"])
    onnx.save(snake_graph(), "snake.onnx")
    np.save("snake.npy", snake.sample())
    snake.kernel().save("snake.elf")
    script = Path(__file__).with_name("guest_session.py")
    vm = [BUILD / "bin/npu-vm", *snake.GUEST_DEVICES, "--timeout", PATIENCE - 60]
    result = execute(*vm, "--", sys.executable, script)

    assert result.returncode == 0, result.stderr
    assert "npu: device /dev/accel/accel0" in result.stderr
    assert "kernel jobs: 1\n" in result.stdout
    assert "raised: " in result.stdout and "the job failed" in result.stdout
    assert work_done(result.stderr)[1] == 9 * 2 * (32 * 32 * 16 * 27 + 160)
    assert_close([np.load("first.npy"), *np.load("later.npy")], on_cpu(model, feed) * 9)
    assert result.stdout.endswith(" KiB: 1 job\nsnake in 64 KiB: 1 job\n")
    for number in range(2):
        snake.assert_is_the_case(np.load(f"snake{number}.npy"), snake.sample())
