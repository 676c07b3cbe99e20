# SPDX-License-Identifier: MIT
"""The example kernel, and one case of it for every framework: -snake(abs(x), alpha).

The operators on either side are exact, so each framework must give the same bytes.
"""

import functools

import numpy as np
from places import CHECKOUT

import npu_stack

SOURCE = CHECKOUT / "examples/kernels/snake.c"
EPSILON = 0.25
# The input alone is more than the smallest SRAM, and no extent is a whole number of vectors.
SHAPE = (2, 7, 1301)
ALPHA = np.linspace(0.5, 3, SHAPE[1], dtype=np.float32)
DEVICES = ("sim", "sim:sram=64K")
GUEST_DEVICES = ("--npu", "", "--npu", "sram=64K")  # the same, for npu-vm


@functools.cache
def kernel():
    return npu_stack.Kernel(SOURCE, device="sim")


def sample(shape=SHAPE):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def reference(x, alpha=ALPHA, epsilon=EPSILON):
    x, alpha = x.astype(np.float64), alpha.astype(np.float64)[:, None]
    return x + np.sin(alpha * x) ** 2 / (alpha + epsilon)


def assert_is_the_case(result, x):
    """NumPy says that it is right, and the kernel alone which bytes every road must give."""
    np.testing.assert_allclose(result, -reference(np.abs(x)), rtol=1e-6, atol=1e-6)
    assert result.tobytes() == (-kernel()(np.abs(x), ALPHA, epsilon=EPSILON)).tobytes()
