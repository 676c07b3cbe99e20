# SPDX-License-Identifier: MIT
"""NumPy's results for products of bytes and for weights in blocks, as in composite_cases.py."""

import numpy as np
from composite_cases import case, normal
from numpy.lib.stride_tricks import sliding_window_view


def steps(random, *shapes):
    return [np.asarray(random.integers(0, 256, shape), np.uint8) for shape in shapes]


@case
def byte_convolution(random):
    x, weights, zero, zeros = inputs = steps(random, (2, 3, 9), (4, 3, 3), (), (4,))
    windows = sliding_window_view(np.pad(np.int32(x) - zero, [(0, 0), (0, 0), (2, 1)]), 3, -1)
    expected = np.einsum("ncxt,oct->nox", windows, np.int32(weights) - zeros[:, None, None])
    return inputs, {"padding": [2, 1]}, expected


@case
def byte_matmul(random):
    a, b, rows, columns = inputs = steps(random, (2, 5, 9), (9, 4), (5, 1), (4,))
    return inputs, {}, (np.int32(a) - rows) @ (np.int32(b) - columns)


@case
def dequantize_blocks(random):
    (packed,), (scales,) = steps(random, (3, 6)), normal(random, (3, 3))
    codes = np.stack([packed & 15, packed >> 4], -1).reshape(3, 12)
    expected = (codes - 8.0) * scales.repeat(4, 1)
    return [packed, scales], {"bits": 4, "block": 4, "depth": 11}, expected[:, :11]


@case
def dynamic_quantize(_):
    expected = np.uint8([0, 12, 14, 255]), np.array(2.0), np.array(10, np.uint8)
    return [np.float32([-20, 5, 7, 490])], {}, expected
