# SPDX-License-Identifier: MIT
"""Products of integers and of weights in blocks, and the QLinear operators, node by node."""

import os

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_support import assert_close, both_ways, imported, npu_session, steps_between
from quantized_nodes import EXACT, WITHIN_A_STEP, Sample, dequantized, nbits, on_cpu

import npu_stack

ROUNDS = range(int(os.environ.get("NPU_RANDOM_NODES", "20")))


def assert_near(results, expected):
    """A 16-bit result may also round the other way."""
    for ours, theirs in zip(results, expected, strict=True):
        if theirs.dtype == np.float16:
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            bound = 1e-4 * float(np.abs(theirs).max())
            np.testing.assert_allclose(np.float32(ours), np.float32(theirs), 2**-10, bound)
        else:
            assert_close([ours], [theirs])


def compared(make, seed, capfd):
    s = Sample(make.__name__, seed)
    make(s)
    model = s.model()
    expected = on_cpu(model, s.feed)
    return [(results, expected) for results in both_ways(model, s.feed, capfd)]


@pytest.mark.parametrize("seed", ROUNDS)
@pytest.mark.parametrize("name", EXACT)
def test_a_random_node_gives_the_cpus_integers_or_floats(name, seed, capfd):
    for results, expected in compared(EXACT[name], seed, capfd):
        assert_near(results, expected)


@pytest.mark.parametrize("seed", ROUNDS)
@pytest.mark.parametrize("name", WITHIN_A_STEP)
def test_a_random_quantized_layer_is_within_a_step(name, seed, capfd):
    for (ours,), (theirs,) in compared(WITHIN_A_STEP[name], seed, capfd):
        assert steps_between(ours, theirs).max() <= 1


def made(make, *arguments, **settings):
    s = Sample(make.__name__)
    make(s, *arguments, **settings)
    return s


@pytest.mark.parametrize("sram", ["64K", "2M"])
@pytest.mark.parametrize(
    ("rows", "k", "n", "bits", "block", "zeros"),
    [
        (1, 9000, 300, 4, 32, "none"),
        (70, 1500, 500, 4, 16, "packed"),
        (33, 4000, 100, 8, 256, "packed"),
        (3, 1001, 700, 2, 64, "none"),
    ],
)
def test_a_large_product_by_blocks_is_cut_to_fit(rows, k, n, bits, block, zeros, sram):
    s = made(nbits, (rows,), k, n, bits, block, zeros)
    device = npu_stack.Device(f"sim:sram={sram}")
    expected = on_cpu(s.model(), s.feed)
    assert_close(imported(s.model(), s.feed, device=device)[0], expected)
    assert_close(npu_session(s.model(), device=device).run(None, s.feed), expected)
    assert device.counters().macs >= 2 * rows * k * n


def by_nbits(s):
    nbits(s, (1,), 1024, 1024, 4, 32, "none")


def by_dequantized(s):
    s.node("MatMul", [s.fed(s.reals(1, 1024)), dequantized(s, (1024, 1024), 0, ml_dtypes.int4, 32)])


def rows_of_dequantized(s):
    table = dequantized(s, (1024, 1024), 1, ml_dtypes.uint4, 32)
    s.node("Gather", [table, s.fed(np.int64([5, 1000]))])


@pytest.mark.parametrize("make", [by_nbits, by_dequantized, rows_of_dequantized])
def test_a_weight_of_four_bits_takes_at_most_six_with_its_scale_and_offset(make, tmp_path):
    graph = npu_stack.Graph.load(made(make).model().SerializeToString())
    graph.compile().save(tmp_path / "model.npu")
    assert (tmp_path / "model.npu").stat().st_size < 2**20 * 6 / 8 + 20_000


@pytest.mark.parametrize("form", ["external", "listed"])
def test_weights_of_four_bits_need_not_be_raw_data(form, tmp_path):
    s = made(rows_of_dequantized)
    model, path = s.model(), tmp_path / "model.onnx"
    expected = on_cpu(model, s.feed)
    if form == "listed":
        codes = model.graph.initializer[0]
        codes.int32_data.extend(codes.raw_data)
        codes.ClearField("raw_data")
    onnx.save(model, path, save_as_external_data=form == "external")
    assert_close(imported(path, s.feed)[0], expected)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_zero_points_for_each_row_and_column_give_exact_sums(dtype):
    """ONNX has these, and ONNX Runtime refuses them."""
    s = Sample(dtype)
    a, b, rows, columns = (s.steps(dtype, *n) for n in [(9, 300), (300, 20), (9,), (20,)])
    s.node("MatMulInteger", [s.fed(a), s.fixed(b), s.fed(rows), s.fed(columns)])
    expected = (np.int32(a) - rows[:, None]) @ (np.int32(b) - columns)
    assert_close(imported(s.model(), s.feed)[0], [expected])


def test_sums_beyond_int32_wrap():
    s = Sample()
    a, b = np.full((2, 70_000), 255, np.uint8), np.full((70_000, 3), 255, np.uint8)
    s.node("MatMulInteger", [s.fed(a), s.fixed(b), s.fed(np.uint8(1))])
    assert_close(imported(s.model(), s.feed)[0], [(np.int32(a) - 1) @ np.int32(b)])


@pytest.mark.parametrize(("m", "k", "n"), [(0, 4, 3), (2, 0, 3), (2, 4, 0)])
def test_a_product_of_empty_integers_is_empty_or_zero(m, k, n):
    s = Sample()
    s.node("MatMulInteger", [s.fed(s.steps("uint8", m, k)), s.fixed(s.steps("int8", k, n))])
    assert_close(imported(s.model(), s.feed)[0], [np.zeros((m, n), np.int32)])


@pytest.mark.parametrize("x", [[1, np.inf, -2], [1, -np.inf], [3e38, -3e38], [1e-42, 0], []])
def test_extreme_values_are_quantized_as_on_the_cpu(x, capfd):
    s = Sample()
    s.node("DynamicQuantizeLinear", [s.fed(np.float32(x))], 3)
    for results in both_ways(s.model(), s.feed, capfd):
        for ours, theirs in zip(results, on_cpu(s.model(), s.feed), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("place", [0, 50, 99])
def test_a_nan_has_no_part_in_the_range_and_becomes_the_least_step(place):
    s = Sample()
    x = np.insert(np.linspace(-55, 200, 99, dtype="f"), place, np.nan)
    s.node("DynamicQuantizeLinear", [s.fed(x)], 3)
    steps = np.uint8(np.nan_to_num(np.round(x) + 55))
    assert_close(imported(s.model(), s.feed)[0], [steps, np.float32(1), np.uint8(55)])


def test_a_dead_channels_bias_leaves_its_layer_on_integers():
    s = Sample()
    weights = [s.steps("int8", 2, 8, 3, 3), np.float32([1e-3, 2e-8]), np.int8([0, 0])]
    output = [np.float32(0.05), np.uint8(100), np.int32([500, 200_000 - 2**31])]
    s.node("QLinearConv", [*s.quantized("uint8", 1, 8, 9, 9), *map(s.fixed, weights + output)])
    (ours,), kinds = imported(s.model(), s.feed)
    assert "dequantize" not in kinds
    assert steps_between(ours, on_cpu(s.model(), s.feed)[0]).max() <= 1


def damaged(s):
    """Gives one operand another shape or type, or one attribute another value, or drops either."""
    node = s.pick(*s.nodes)
    numbers = [a for a in node.attribute if a.type == a.INT]
    if numbers and s.pick(True, False):
        s.pick(*numbers).i = s.pick(-1, 0, 1, 3, 7, 2**31 - 1, -(2**63))
        return
    table = s.pick(s.feed, s.constants or s.feed)
    name = s.pick(*table)
    x = table[name]
    if name in node.input and s.pick(True, False, False):
        node.input[list(node.input).index(name)] = ""
        return
    shape = s.pick((), (0,), (*x.shape, 2), x.shape[1:], [n + 1 for n in x.shape], x.shape)
    table[name] = np.ones(shape, s.pick(x.dtype, x.dtype, "f", "int32", "bool"))


@pytest.mark.parametrize("name", EXACT | WITHIN_A_STEP)
def test_a_damaged_node_runs_or_is_refused_with_a_reason(name):
    refused = 0
    for seed in range(2 * len(ROUNDS)):
        s = Sample(name, seed)
        (EXACT | WITHIN_A_STEP)[name](s)
        damaged(s)
        try:
            loaded = npu_stack.Model(s.model().SerializeToString())
        except npu_stack.Error as error:
            assert error.status in (npu_stack.Status.INVALID_MODEL, npu_stack.Status.UNSUPPORTED)
            refused += 1
        else:
            # These have indices or lengths, which may now be out of range.
            if name not in ("gather_block_quantized", "dequantized_weights", "attention"):
                loaded(**{tensor.name: s.feed[tensor.name] for tensor in loaded.inputs})
    assert refused > 0
