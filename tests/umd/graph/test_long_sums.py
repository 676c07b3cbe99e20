# SPDX-License-Identifier: MIT
"""Float sums of every kind and length, against NumPy's float64."""

import numpy as np
import pytest
from graphs import run_node
from numpy.lib.stride_tricks import sliding_window_view

RANDOM = np.random.default_rng(2)
# Equal terms all round the same way, which is the worst case for one accumulator.
FILLS = pytest.mark.parametrize("fill", ["equal", "uniform"])


def filled(fill, shape):
    return np.full(shape, 0.7, "f") if fill == "equal" else RANDOM.random(shape, "f")


def check(kind, inputs, exact, attributes=None, constants=()):
    for sram in ("2M", "64K"):
        result = run_node(kind, inputs, exact.astype("f"), attributes, constants, sram)
        np.testing.assert_allclose(result, exact, rtol=0, atol=1e-4 * np.abs(exact).max())


def windows(x, size, strides=(1, 1), padding=(0, 0, 0, 0), border=0.0):
    """As [N, rows, columns, C, window's rows, window's columns]."""
    widths = [(0, 0), padding[:2], padding[2:], (0, 0)]
    padded = np.pad(x.astype("d"), widths, constant_values=border)
    return sliding_window_view(padded, size, (1, 2))[:, :: strides[0], :: strides[1]]


@FILLS
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((18_000_001,), (0,)),
        ((257,), (0,)),
        ((3, 65_537), (1,)),
        ((500_009, 3), (0,)),
        ((8, 3, 224, 224), (0, 2, 3)),
        ((2, 300, 301, 5), (1, 2)),
        ((7,) * 7, (0, 1, 2, 3, 5, 6)),
    ],
)
def test_sums_and_means(fill, shape, axes):
    x = filled(fill, shape)
    check("sum", [x], x.sum(axes, "d"), {"axes": axes})
    check("mean", [x], x.mean(axes, "d"), {"axes": axes})


@pytest.mark.parametrize("level", [3.3, 100.1, -7e4])
def test_layer_norm_of_rows_that_hardly_vary(level):
    x = np.full((3, 768), level, "f")
    x[1, 5] = x[2, 0] = 1.001 * level
    centred = x - x.mean(1, "d", keepdims=True)
    exact = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-12)
    check("layer_norm", [x], exact, {"epsilon": 1e-12})


def test_norms_and_softmax():
    x = RANDOM.standard_normal((2, 1_000_003), "f") + 3
    wide = x.astype("d")
    centred = wide - wide.mean(1, keepdims=True)
    check("layer_norm", [x], centred / centred.std(1, keepdims=True), {"epsilon": 0.0})
    check("rms_norm", [x], wide / np.sqrt((wide**2).mean(1, keepdims=True)), {"epsilon": 0.0})
    check("l2_normalize", [x], wide / np.linalg.norm(wide, axis=1, keepdims=True))
    check("softmax", [x], np.exp(wide) / np.exp(wide).sum(1, keepdims=True))


@FILLS
@pytest.mark.parametrize(
    ("shape", "size", "strides", "padding"),
    [
        ((1, 600, 700, 2), (600, 700), (1, 1), (0, 0, 0, 0)),
        ((2, 100, 120, 3), (90, 91), (7, 9), (5, 2, 0, 30)),
        ((1, 1, 9000, 2), (1, 8000), (1, 1), (0, 0, 3, 3)),
    ],
)
def test_average_pools(fill, shape, size, strides, padding):
    x = filled(fill, shape)
    totals, counts = (windows(v, size, strides, padding).sum((4, 5)) for v in (x, np.ones_like(x)))
    attributes = {"window": size, "strides": strides, "padding": padding}
    check("average_pool_2d", [x], totals / counts, attributes)


@FILLS
@pytest.mark.parametrize("depth", [1537, 9000, 98_305, 1_000_003])
def test_matrix_products(fill, depth):
    x, w, bias = filled(fill, (3, depth)), filled(fill, (5, depth)), np.arange(5, dtype="f") * depth
    exact = x.astype("d") @ w.T
    most = 3.0 * depth
    check("fully_connected", [x], np.minimum(exact + bias, most), {"max": most}, [w, bias])
    check("fully_connected", [x, w], exact)
    check("batch_matmul", [np.stack([x, 2 * x]), w.T.copy()], np.stack([exact, 2 * exact]))


@FILLS
@pytest.mark.parametrize(
    ("shape", "size", "padding"),
    [
        ((1, 4, 5, 4100), (3, 3), (1, 1, 1, 1)),
        ((2, 130, 140, 2), (127, 131), (2, 0, 70, 1)),
        ((1, 1, 40_000, 1), (1, 32_000), (0, 0, 0, 0)),
    ],
)
def test_convolutions(fill, shape, size, padding):
    x, w = filled(fill, shape), filled(fill, (3, *size, shape[3]))
    strides = (2, 1 + shape[2] // 30)
    attributes = {"padding": padding, "strides": strides}
    taps = windows(x, size, strides, padding)
    check("conv_2d", [x], np.einsum("nyxcij,oijc->nyxo", taps, w), attributes, [w])
    check("depthwise_conv_2d", [x], np.einsum("nyxcij,ijc->nyxc", taps, w[0]), attributes, [w[:1]])
