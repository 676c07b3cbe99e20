# SPDX-License-Identifier: MIT
"""Where ONNX Runtime drifts or is wrong, so that NumPy or Python gives the expected value."""

import numpy as np
import pytest
from onnx_support import assert_close, both_ways, imported, model_for

NAN, INF = np.nan, np.inf


def standardized(x):
    return (x - x.mean()) / np.sqrt(x.var() + 1e-5)


LONG_SUMS = {
    "ReduceSum(x)": np.sum,
    "ReduceMean(x)": np.mean,
    "ReduceL1(x)": np.sum,
    "ReduceL2(x)": lambda x: np.sqrt(np.sum(x * x)),
    "ReduceSumSquare(x)": lambda x: np.sum(x * x),
    "ReduceLogSum(x)": lambda x: np.log(x.sum()),
    "ReduceLogSumExp(x)": lambda x: np.log(np.exp(x).sum()),
    "GlobalAveragePool(x)": np.mean,
    "CumSum(x, last)": np.cumsum,
    "Softmax(x)": lambda x: np.exp(x) / np.exp(x).sum(),
    "LogSoftmax(x)": lambda x: x - np.log(np.exp(x).sum()),
    "LpNormalization <p = 1> (x)": lambda x: x / x.sum(),
    "InstanceNormalization(x, one, zero)": standardized,
    "GroupNormalization <num_groups = 1> (x, one, zero)": standardized,
    "LayerNormalization(x, one)": standardized,
    "RMSNormalization(x, one)": lambda x: x / np.sqrt(np.mean(x * x) + 1e-5),
    "MatMul(x, column)": np.sum,
}


@pytest.mark.parametrize("call", LONG_SUMS)
def test_a_long_sum_does_not_drift(call, capfd):
    # Two values, so that the errors of one accumulator would not cancel.
    x = np.random.default_rng(0).choice(np.float32([0.1, 0.7]), (1, 1, 1 << 20))
    constants = {"one": np.float32([1]), "zero": np.float32([0]), "last": -1}
    if "column" in call:
        constants["column"] = np.ones(x.size, np.float32)
    expected = np.float32(LONG_SUMS[call](x.astype(float))).ravel()
    for (ours,) in both_ways(model_for(f"y = {call}", {"x": x}, 23, **constants), {"x": x}, capfd):
        assert_close([ours.ravel()], [expected])


def test_a_tiny_sigmoid_keeps_its_digits(capfd):
    x = np.linspace(-60, -10, 101, dtype=np.float32)
    for (ours,) in both_ways(model_for("y = Sigmoid(x)", {"x": x}, 23), {"x": x}, capfd):
        np.testing.assert_allclose(ours, 1 / (1 + np.exp(-x.astype(float))), rtol=1e-5)


def test_log1p_which_the_reference_lacks_is_numpys():
    feed = {"x": np.float32([NAN, INF, -INF, -2, -1, -0.5, 0, 1e-20, 1e-6, 3, 3e38])}
    with np.errstate(all="ignore"):
        expected = np.log1p(feed["x"])
    (ours,), _ = imported(model_for("y = Log1p(x)", feed, 29), feed)
    np.testing.assert_allclose(ours, expected, 1e-6)


def test_a_long_range_does_not_drift(capfd):
    feed = {"x": np.float32([0])}
    bounds = {"a": np.float32(0), "b": np.float32(1e5), "c": np.float32(0.1)}
    model = model_for("r = Range(a, b, c) y = Add(r, x)", feed, **bounds)
    for results in both_ways(model, feed, capfd):
        assert_close(results, [np.float32(np.arange(10**6) * 0.1)])


@pytest.mark.parametrize(
    ("call", "x", "expected"),
    [
        ("ReduceSum(x)", np.int64([2**53 + 1, 2]), [2**53 + 3]),
        ("ReduceSum(x)", np.int64([2**63 - 1, 2**63 - 1, -(2**63)]), [2**63 - 2]),
        ("ReduceProd(x)", np.int64([2**31 + 1, 2**31 + 3]), [(2**31 + 1) * (2**31 + 3)]),
        ("ReduceMean(x)", np.int64([1 - 2**63, 1 - 2**63, -3]), [-((2**64 + 1) // 3)]),
        ("Pow(x, one)", np.int64([2**53 + 1]), [2**53 + 1]),
        ("Div(x, minus_one)", np.int64([-(2**63)]), [-(2**63)]),
        ("ReduceMax(x)", np.float32([0, NAN, 99, *range(40)]), [99]),
        ("MaxPool <kernel_shape = [1, 3]> (x)", np.float32([[[[9, NAN, 1, NAN]]]]), [9, 1]),
        ("GlobalMaxPool(x)", np.float32([[[-INF, NAN]]]), [-INF]),
        (
            "LRN <size = 1, alpha = 0.0> (x)",
            np.float32([INF, 2, 3]).reshape(1, 3, 1, 1),
            [NAN, 2, 3],
        ),
        (
            "Cast <to = 12> (x)",
            np.float32([5e9, -3e9] * 8),
            [5 * 10**9 % 2**32, -3 * 10**9 % 2**32] * 8,
        ),
    ],
)
def test_where_the_reference_is_wrong_the_result_is_the_mathematical_one(call, x, expected, capfd):
    model = model_for(f"y = {call}", {"x": x}, one=1, minus_one=-1)
    for (ours,) in both_ways(model, {"x": x}, capfd):
        np.testing.assert_array_equal(ours.ravel(), expected)


@pytest.mark.parametrize("call", [call for call in LONG_SUMS if LONG_SUMS[call] is standardized])
def test_a_flat_input_is_normalized_to_zero(call, capfd):
    x = np.full((1, 1, 768), 100.1, np.float32)
    model = model_for(f"y = {call}", {"x": x}, 23, one=np.float32([1]), zero=np.float32([0]))
    for (ours,) in both_ways(model, {"x": x}, capfd):
        assert not ours.any()


@pytest.mark.parametrize("length", [1, 3, 8, 12])
def test_a_half_spectrum_is_cut_or_padded_to_the_length_of_its_signal(length, capfd):
    feed = {"x": np.random.default_rng(0).standard_normal((2, 4, 2), np.float32)}
    model = model_for("y = DFT <inverse = 1, onesided = 1> (x, length)", feed, length=length)
    expected = np.fft.irfft(feed["x"] @ np.array([1, 1j]), length)[..., None]
    for ours in both_ways(model, feed, capfd):
        assert_close(ours, [np.float32(expected)])


@pytest.mark.parametrize(("padding", "expected"), [("zeros", [0] * 3), ("border", [8, 8, 1])])
def test_a_point_that_is_very_far_away_is_outside(padding, expected, capfd):
    grid = np.float32([[[[1e10, 0], [1e30, 0], [-1e30, 0]]]])
    feed = {"x": np.float32([[[[1, 2, 4, 8]]]]), "grid": grid}
    model = model_for(f'y = GridSample <padding_mode = "{padding}"> (x, grid)', feed)
    for (ours,) in both_ways(model, feed, capfd):
        assert ours.ravel().tolist() == expected


def test_a_box_that_is_the_wrong_way_round_has_no_samples(capfd):
    feed = {"x": np.ones((1, 1, 4, 4), np.float32), "boxes": np.float32([[3, 0, 0, 3]])}
    model = model_for("y = RoiAlign(x, boxes, pictures)", feed, pictures=[0])
    for (ours,) in both_ways(model, feed, capfd):
        assert ours.item() == 0


@pytest.mark.parametrize("reduction", ["min", "max"])
def test_a_nan_among_scattered_extremes_wins_wherever_it_is(reduction, capfd):
    feed = {"x": np.float32([np.nan, 1, 1, 1]), "u": np.float32([2, np.nan, 2, 2, np.nan, 1])}
    node = f'y = ScatterElements <reduction = "{reduction}"> (x, i, u)'
    for (ours,) in both_ways(model_for(node, feed, i=[0, 1, 1, 2, 2, 3]), feed, capfd):
        np.testing.assert_array_equal(ours, [np.nan, np.nan, np.nan, 1])


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_a_scattered_mean_of_integers_is_exact_though_their_sum_overflows(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    groups = [[high, high, high - 1], [low, low + 1, low], [low, high, 2]]
    values = np.array(groups, dtype)
    feed = {"x": values[:, 0].copy(), "u": values[:, 1:].ravel()}
    node = 'y = ScatterElements <reduction = "mean"> (x, i, u)'
    (ours,) = imported(model_for(node, feed, 29, i=[0, 0, 1, 1, 2, 2]), feed)[0]
    assert ours.tolist() == [sum(group) // 3 for group in groups]
