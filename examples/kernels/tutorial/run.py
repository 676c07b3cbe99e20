# SPDX-License-Identifier: MIT
"""run.py KERNEL [PROGRAM.npu]: runs a step of the tutorial, and checks it against NumPy."""

import sys

import numpy as np

import npu_stack


def main(source: str, program: str = "") -> None:
    random = np.random.default_rng(0)
    x = random.integers(-4, 5, (512, 256)).astype(np.float32)
    w = random.integers(-4, 5, (256, 128)).astype(np.float32)

    layer = npu_stack.Kernel(source)
    verdict = "right" if np.array_equal(layer(x, w), np.maximum(x @ w, 0)) else "WRONG"
    print(f"{verdict}, in {layer.device.counters().modelled_cycles} modelled cycles")
    if program:
        layer.program(x, w).save(program)


if __name__ == "__main__":
    main(*sys.argv[1:])
