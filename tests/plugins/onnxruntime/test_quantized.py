# SPDX-License-Identifier: MIT
"""Layers between DequantizeLinear and QuantizeLinear."""

import numpy as np
import pytest
from onnx_support import both_ways, floats, imported, model_for, model_of, on_cpu, steps_between

random = np.random.default_rng(0)
CONSTANTS = {
    "sx": np.float32(0.02),
    "sy": np.float32(0.05),
    "sw": np.float32([0.001, 0.002, 0.003, 0.004]),
    "sb": np.float32([0.001, 0.002, 0.003, 0.004]) * np.float32(0.02),
    "filters": random.integers(-127, 128, (4, 4, 3, 3), np.int8),
    "single": random.integers(-127, 128, (4, 1, 3, 3), np.int8),
    "matrix": random.integers(-127, 128, (6, 4), np.int8),
    "bias": random.integers(-9999, 9999, 4, np.int32),
    "zw": np.zeros(4, np.int8),
    "skewed": np.int8([1, 2, 3, 4]),
    "real_bias": floats(4),
    "real_filters": floats(4, 4, 1, 1) / 8,
    "rows": [-1, 6],
    "signal": [2, 4, 36],
    "taps": random.integers(-127, 128, (4, 4, 5), np.int8),
    "double": np.float32([1, 1, 2, 2]),
    "six": np.float32(1.5),
}
BIAS = "b = DequantizeLinear <axis = 0> (bias, sb)"

ON_INTEGERS = [
    f"w = DequantizeLinear <axis = 0> (filters, sw) {BIAS}"
    " r = Conv <pads = [1, 1, 1, 1]> (x, w, b)",
    "w = DequantizeLinear <axis = 0> (single, sw) c = Conv <group = 4> (x, w, real_bias)"
    " r = Relu(c)",
    "w = DequantizeLinear <axis = 1> (filters, sw) r = ConvTranspose <strides = [2, 2]> (x, w)",
    "w = DequantizeLinear <axis = 0> (taps, sw) s = Reshape(x, signal) r = Conv(s, w)",
    "k = QuantizeLinear <axis = 0> (real_filters, sw, zw)"
    " w = DequantizeLinear <axis = 0> (k, sw, zw) r = Conv(x, w)",
    "w = DequantizeLinear <axis = 1> (matrix, sw) r = MatMul(x, w)",
    f"w = DequantizeLinear <axis = 1> (matrix, sw) {BIAS} f = Reshape(x, rows) r = Gemm(f, w, b)",
    "t = Transpose <perm = [0, 1, 3, 2]> (x) r = MatMul(x, t)",
    "t = Transpose <perm = [0, 1, 3, 2]> (x) a = Add(x, t) r = Clip(a, , six)",
    "t = Transpose <perm = [0, 1, 3, 2]> (x) r = Mul(x, t)",
    "r = Sigmoid(x)",
    "r = Tanh(x)",
    "r = Gelu(x)",
    "r = LeakyRelu <alpha = 0.1> (x)",
    "r = GlobalAveragePool(x)",
    "r = MaxPool <kernel_shape = [2, 2]> (x)",
    "r = Resize(x, , double)",
    "r = Concat <axis = 1> (x, x)",
]

IN_FLOATS = [
    "r = Softmax(x)",
    "r = AveragePool <kernel_shape = [2, 2]> (x)",
    "w = DequantizeLinear <axis = 0> (filters, sw, skewed) r = Conv(x, w)",
    "r = Conv(x, real_filters)",
]


def run_layer(nodes, dtype):
    model = model_of(
        f"""({dtype}[2, 4, 6, 6] q) => ({dtype}[] y) {{
            x = DequantizeLinear(q, sx, zx) {nodes} y = QuantizeLinear(r, sy, zy)
        }}""",
        zx=np.array(np.iinfo(dtype).min + 120, dtype),
        zy=np.array(np.iinfo(dtype).min + 100, dtype),
        **CONSTANTS,
    )
    limits = np.iinfo(dtype)
    stored = np.random.default_rng(1).integers(limits.min, limits.max + 1, (2, 4, 6, 6))
    feed = {"q": stored.astype(dtype)}
    (ours,), kinds = imported(model, feed)
    (theirs,) = on_cpu(model, feed)
    assert len(np.unique(theirs)) > 2
    assert steps_between(ours, theirs).max() <= 1
    return kinds


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("nodes", ON_INTEGERS)
def test_a_layer_runs_on_integers_within_one_step(nodes, dtype):
    assert "dequantize" not in run_layer(nodes, dtype)


@pytest.mark.parametrize("nodes", IN_FLOATS)
def test_a_layer_with_no_integer_form_runs_in_floats(nodes):
    assert "dequantize" in run_layer(nodes, "int8")


def test_a_bias_that_would_overflow_the_sums_keeps_its_layer_in_floats():
    nodes = (
        "w = DequantizeLinear <axis = 0> (filters, sw)"
        " b = Constant <value_floats = [1e6, -1e6, 0.0, 0.5]> () r = Conv(x, w, b)"
    )
    assert "dequantize" in run_layer(nodes, "int8")


def test_quantizing_rounds_ties_to_even():
    text = "(float[6] x) => (uint8[6] y) { y = QuantizeLinear(x, s, z) }"
    model = model_of(text, s=np.float32(2), z=np.uint8(11))
    (result,), _ = imported(model, {"x": np.float32([-5, -3, -1, 1, 3, 5])})
    assert result.tolist() == [9, 9, 11, 11, 13, 13]


@pytest.mark.parametrize("nodes", ON_INTEGERS + IN_FLOATS)
def test_a_result_beyond_the_outputs_range_saturates(nodes, capfd):
    random = np.random.default_rng(list(nodes.encode()))
    for ratio in (30, 1000, 1e5, 1e12):
        dtype = random.choice(["int8", "uint8"])
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        feed = {"q": random.integers(low, high + 1, (2, 4, 6, 6)).astype(dtype)}
        zx, zy = random.choice([low, low + 128, high], 2).astype(dtype)
        model = model_for(
            f"x = DequantizeLinear(q, sx, zx) {nodes} y = QuantizeLinear(r, sy, zy)",
            feed,
            **CONSTANTS | {"zx": zx, "zy": zy, "sy": np.float32(0.02 / ratio)},
        )
        (theirs,) = on_cpu(model, feed)
        for (ours,) in both_ways(model, feed, capfd):
            assert steps_between(ours, theirs).max() <= 1, ratio


def test_a_mean_whose_sum_would_overflow_runs_in_floats():
    feed = {"q": np.full((1, 1, 3000, 3000), 255, np.uint8)}
    nodes = "x = DequantizeLinear(q, s) r = GlobalAveragePool(x) y = QuantizeLinear(r, s)"
    assert imported(model_for(nodes, feed, s=np.float32(1)), feed)[0][0].item() == 255
