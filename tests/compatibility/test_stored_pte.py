# SPDX-License-Identifier: MIT
"""A .pte file that an earlier backend wrote. It computes relu(x @ WEIGHTS)."""

import subprocess
from pathlib import Path

import numpy as np
from harness import BIN

WEIGHTS = np.arange(-6, 6, dtype=np.float32).reshape(4, 3)


def test_a_stored_pte_file_runs_on_the_device(tmp_path):
    x = np.array([[1, -2, 3, 4], [5, 6, -7, 0]], np.float32)
    np.save(tmp_path / "x.npy", x[None])
    model = Path(__file__).with_name("stored") / "v1/delegated.pte"
    runner = BIN / "npu-executorch-run"
    command = [runner, "--model", model, "--dataset", "x.npy", "--output", "out"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "1 job, 24 MACs" in result.stdout
    (saved,) = tmp_path.glob("out/**/output_0.npy")
    np.testing.assert_array_equal(np.load(saved), np.maximum(x @ WEIGHTS, 0))
