# SPDX-License-Identifier: MIT
"""Fused kernels take few commands, and change no bit of a result."""

import math

import numpy as np
import pytest
from graph_building import Compiled
from reference import assert_matches

RANDOM = np.random.default_rng(3)


def normal(*shape):
    return RANDOM.standard_normal(shape, "f")


def number(value):
    return np.array(value, "f")


def fused(function, *inputs, **options):
    together = Compiled(function, *inputs, **options)
    apart = Compiled(function, *inputs, disable_pass="fuse-kernels", **options)
    assert together.result.tobytes() == apart.result.tobytes()
    return together


def test_gelu_as_exporters_write_it_is_one_command():
    x = normal(30, 50)

    def gelu(apply, a):
        cubic = apply("add", a, apply("mul", apply("pow", a, number(3)), number(0.044715)))
        curve = apply("tanh", apply("mul", cubic, number(math.sqrt(2 / math.pi))))
        return apply("mul", apply("mul", a, number(0.5)), apply("add", curve, number(1)))

    compiled = fused(gelu, x)
    expected = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    assert_matches(compiled.result, expected, "gelu")
    assert compiled.computing() == ["CHAIN"]


def test_a_layer_takes_its_activation_and_its_residual_with_it():
    x, weights, bias = normal(20, 128), normal(128, 128), normal(128)

    def block(apply, a):
        return apply("add", apply("silu", apply("fully_connected", a, weights, bias)), a)

    compiled = fused(block, x)
    sums = x.astype("d") @ weights.T + bias
    assert_matches(compiled.result, (sums / (1 + np.exp(-sums)) + x).astype("f"), "block")
    assert compiled.computing() == ["FUSED"]


def test_a_norm_reads_its_input_three_times_and_writes_one_tensor():
    x, scale, bias = normal(40, 384), normal(384), normal(384)
    compiled = fused(lambda apply, a: apply("layer_norm", a, scale, bias, axis=1, epsilon=1e-5), x)
    centred = x - x.mean(1, keepdims=True, dtype="d")
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * scale + bias
    assert_matches(compiled.result, expected.astype("f"), "norm")
    whole = [line for line in compiled.listing.splitlines() if "1x1x40x384" in line]
    assert ["summed" in line for line in whole if "COPY" not in line] == [True, True, False]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_any_function_of_one_tensor_of_bytes_is_one_lookup(dtype):
    x = np.arange(-256, 256).astype(dtype).reshape(8, 64)

    def curve(apply, a):
        real = apply("mul", apply("cast", a, type=np.float32), number(1 / 32))
        wave = apply("mul", apply("sin", real), apply("abs", real))
        return apply("cast", apply("round", apply("mul", wave, number(15))), type=np.int8)

    compiled = fused(curve, x)
    np.testing.assert_array_equal(compiled.result, np.round(np.sin(x / 32) * np.abs(x / 32) * 15))
    assert compiled.computing() == ["LOOKUP"]


def test_nothing_is_computed_from_constants_at_run_time():
    x, angles = normal(16, 24), normal(16, 24)

    def rotated(apply, a):
        waves = apply("softmax", apply("cos", apply("exp", angles)))
        return apply("mul", a, apply("pad", apply("sqrt", waves), padding=[0, 0, 0, 0]))

    compiled = Compiled(rotated, x)
    powers = np.exp(np.cos(np.exp(angles.astype("d"))))
    expected = x * np.sqrt(powers / powers.sum(1, keepdims=True))
    assert_matches(compiled.result, expected.astype("f"), "product")
    assert compiled.computing() == ["ELEMENTWISE"]
    at_run_time = Compiled(rotated, x, disable_pass="fold-constants")
    assert compiled.result.tobytes() == at_run_time.result.tobytes()


PICTURE, FILTERS, BIAS = normal(2, 9, 8, 6), normal(12, 3, 2, 6), normal(12)
WINDOW = {"strides": [2, 1], "padding": [1, 1, 0, 1]}
LAYERS = {
    "matmul": ([PICTURE, normal(2, 1, 6, 5)], {}),
    "fully_connected": ([normal(7, 2000), normal(12, 2000), BIAS], {"min": 0.0}),
    "conv_2d": ([PICTURE, FILTERS, BIAS], {"dilations": [1, 2], **WINDOW}),
    "depthwise_conv_2d": ([PICTURE, normal(1, 3, 2, 12), BIAS], WINDOW),
    "average_pool_2d": ([PICTURE], {"window": [3, 2], **WINDOW}),
    "max_pool_2d": ([PICTURE], {"window": [3, 2], **WINDOW}),
    "resize_bilinear": ([PICTURE], {"size": [13, 5], "half_pixel_centers": 1}),
    "resize_nearest": ([PICTURE], {"size": [13, 5]}),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_a_layer_of_constants_is_run_by_the_compiler_to_the_same_bits(kind):
    """As a model does with its position embeddings."""
    constants, attributes = LAYERS[kind]

    def scaled(apply, a):
        return apply("mul", a, apply(kind, *constants, **attributes))

    compiled = Compiled(scaled, np.float32([3]))
    assert compiled.computing() == ["ELEMENTWISE"]
    at_run_time = Compiled(scaled, np.float32([3]), disable_pass="fold-constants")
    assert at_run_time.computing() != ["ELEMENTWISE"]
    assert compiled.result.tobytes() == at_run_time.result.tobytes()


@pytest.mark.parametrize(
    ("rows", "is_slice"),
    [
        ([3, 4, 5], True),
        ([11, 8, 5, 2], True),
        ([0, 1, 4, 5, 8, 9], True),
        ([[1, 7], [2, 8], [3, 9]], True),
        ([6], True),
        ([0, 1, 3], False),
        ([0, 1, 4, 5, 8], False),
    ],
)
def test_constant_indices_that_form_a_slice_become_a_copy(rows, is_slice):
    rows = np.array(rows)
    table, updates = normal(2, 12, 5), normal(2, *rows.shape, 5)
    taken = Compiled(lambda apply, a: apply("gather", a, rows, axis=1), table)
    np.testing.assert_array_equal(taken.result, table[:, rows])
    assert taken.computing() == ([] if is_slice else ["GATHER"])

    put = Compiled(lambda apply, a, b: apply("scatter", a, rows, b, axis=1), table, updates)
    expected = table.copy()
    expected[:, rows] = updates
    np.testing.assert_array_equal(put.result, expected)
    assert put.computing() == ([] if is_slice else ["SCATTER"])

    tuples, whole = np.stack([rows // 4, rows % 4], -1), (updates[0] * 99).astype(np.int32)
    added = Compiled(lambda apply, a: apply("scatter_nd", a, tuples, shape=[3, 4, 5]), whole)
    expected = np.zeros((12, 5), np.int32)
    expected[rows] = whole
    np.testing.assert_array_equal(added.result, expected.reshape(3, 4, 5))
    assert added.computing() == ([] if is_slice else ["SCATTER"])


def test_constant_indices_that_repeat_still_add_up():
    updates, tuples = np.int32([1, 20, 300, 4000]), np.array([[0], [1], [1], [2]])
    added = Compiled(lambda apply, a: apply("scatter_nd", a, tuples, shape=[3]), updates)
    assert added.result.tolist() == [1, 320, 4000]


UNARY = {"abs": np.abs, "neg": np.negative, "tanh": np.tanh, "sin": np.sin}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "maximum": np.maximum}


@pytest.mark.parametrize("seed", range(120))
def test_random_functions_of_tensors_match_numpy(seed):
    """Values are used many times, through views, around products and sums, in a small SRAM."""
    random = np.random.default_rng(seed)
    batch, rows, width = (
        random.integers(1, 4),
        random.integers(20, 150),
        random.choice([24, 48, 80]),
    )
    inputs = [random.standard_normal((batch, rows, width), "f") for _ in range(2)]
    expected = []

    def grown(apply, *ids):
        random = np.random.default_rng(seed)
        values = [(each, x.astype("d")) for each, x in zip(ids, inputs, strict=True)]
        for _ in range(random.integers(3, 25)):
            (a, x), (b, y) = values[-1], values[random.integers(len(values))]
            other = random.standard_normal(
                [(), width, (rows, 1), (batch, 1, 1)][random.integers(4)], "f"
            )
            match random.integers(8):
                case 0 | 1:
                    kind = str(random.choice(list(UNARY)))
                    a, x = apply(kind, a), UNARY[kind](x)
                case 2 | 3:
                    kind = str(random.choice(list(BINARY)))
                    b, y = (b, y) if random.random() < 0.6 else (np.asarray(other), other)
                    a, x = (
                        apply(kind, a, b, min=-3, max=3)
                        if kind != "maximum"
                        else apply(kind, a, b),
                        BINARY[kind](x, y),
                    )
                    x = x if kind == "maximum" else x.clip(-3, 3)
                case 4:
                    up, down = (
                        random.standard_normal(s, "f") / 20 for s in [(400, width), (width, 400)]
                    )
                    a = apply(
                        "fully_connected", apply("tanh", apply("fully_connected", a, up)), down
                    )
                    x = np.tanh(x @ up.T) @ down.T
                case 5:
                    a, x = (
                        apply("sub", a, apply("mean", b, axes=[2], keep_dims=1)),
                        x - y.mean(2, keepdims=True),
                    )
                case 6:
                    swapped = apply("abs", apply("transpose", a, permutation=[1, 0, 2]))
                    flat = apply("neg", apply("reshape", swapped, shape=[rows * batch, width]))
                    a = apply("reshape", flat, shape=[batch, rows, width])
                    x = -np.abs(x).swapaxes(0, 1).reshape(x.shape)
                case 7:
                    a = apply("attention", a, b, b, scale=0.02)
                    powers = np.exp(0.02 * x @ y.swapaxes(1, 2))
                    x = powers / powers.sum(2, keepdims=True) @ y
            values.append((a, x))
        expected.append(values[-1][1] + inputs[0])
        return apply("add", values[-1][0], ids[0])

    compiled = fused(grown, *inputs, device=f"sim:sram={random.choice(['128K', '256K', '2M'])}")
    assert_matches(compiled.result, expected[0].astype("f"), f"graph {seed}")
