# SPDX-License-Identifier: MIT
"""Compiles a kernel in C, calls it on arrays, and finds the line that takes the most time."""

from pathlib import Path

import numpy as np

import npu_stack

snake = npu_stack.Kernel(Path(__file__).parents[1] / "kernels/snake.c")

random = np.random.default_rng(0)
x = random.standard_normal((2, 16, 1000), np.float32)
alpha = random.uniform(0.5, 2, 16).astype(np.float32)
y = snake(x, alpha, epsilon=1e-6)

expected = x + np.sin(alpha[:, None] * x) ** 2 / (alpha[:, None] + 1e-6)
print(f"largest error {np.abs(y - expected).max():.1e}")

node = max(snake.profile(x, alpha), key=lambda node: node.core_cycles)
hottest = node.lines[0]
print(f"{node.cycles} cycles, most of them at {Path(hottest.file).name}:{hottest.line}")
