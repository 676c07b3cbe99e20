# SPDX-License-Identifier: MIT
"""The case of tests/support/snake.py, for a process that has another device.

It needs no compiler and nothing of the tests': `prepare` leaves all in a folder.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import npu_stack


def prepare(folder, kernel, x, alpha, epsilon):
    kernel.save(folder / "snake.elf")
    np.savez(folder / "case.npz", x=x, alpha=alpha, epsilon=epsilon)


def run(folder, name, *, compiles=False):
    """Saves the result as NAME.npy, and gives the number of jobs."""
    case, snake = np.load(folder / "case.npz"), npu_stack.Kernel(folder / "snake.elf").torch_op()
    x, alpha = (torch.from_numpy(case[key]).to("npu") for key in ("x", "alpha"))
    epsilon = float(case["epsilon"])

    def steps(x):
        return -snake(x.abs(), alpha, epsilon=epsilon)

    before = torch.npu.counters().jobs
    with torch.npu.strict():
        y = (torch.compile(steps, backend="npu", fullgraph=True) if compiles else steps)(x)
    np.save(folder / f"{name}.npy", y.cpu().numpy())
    return torch.npu.counters().jobs - before


if __name__ == "__main__":
    print(run(Path(sys.argv[1]), "eager"), run(Path(sys.argv[1]), "compiled", compiles=True))
