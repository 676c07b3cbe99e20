# SPDX-License-Identifier: MIT
"""The graph's operators for caches and for weights that stream, against NumPy."""

import re

import numpy as np
import pytest
from graphs import eight_bit_panels, graph_of

import npu_stack as npu
from npu_stack import DType, Role

RANDOM = np.random.default_rng(1)


def model_of(graph):
    """With the least SRAM, so that sums are cut."""
    return npu.Model(graph.compile(sram="64K"))


def test_scatter_replaces_slices_along_an_axis():
    table = RANDOM.standard_normal((2, 5, 3), np.float32)
    updates = RANDOM.standard_normal((2, 2, 3), np.float32)
    inputs = [table, np.array([4, 1], np.int32), updates]
    expected = table.copy()
    expected[:, [4, 1]] = updates
    (got,) = model_of(graph_of("scatter", inputs, table.shape, {"axis": 1}))(*inputs)
    np.testing.assert_array_equal(got, expected)


def test_scatter_moves_only_the_new_rows_of_a_state():
    graph = npu.Graph()
    cache = graph.add_tensor((4096, 8), role=Role.STATE)
    index = graph.add_tensor((1,), DType.INT64, Role.INPUT)
    graph.add_node("scatter", [cache, index, graph.add_tensor((1, 8), role=Role.INPUT)], [cache])
    first = graph.add_tensor((3, 8), role=Role.OUTPUT)
    graph.add_node("slice", [cache], [first], {"shape": [3, 8]})
    model = model_of(graph)
    before = model.device.counters().bytes_written
    for row in (2, 0):
        (got,) = model(np.array([row]), np.full((1, 8), row + 1, np.float32))
    np.testing.assert_array_equal(got[:, 0], [1, 0, 3])
    assert model.device.counters().bytes_written - before == 2 * (1 + 3) * 8 * 4
    with pytest.raises(npu.Error, match="4096"):
        model(np.array([4096]), np.zeros((1, 8), np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_block_matmul_is_exact_where_the_input_needs_no_rounding(dtype):
    panels, weights = eight_bit_panels(RANDOM, 21, 16384)
    x = RANDOM.integers(-9, 10, (2, 11, 16384)).astype(dtype)
    x[..., ::32] = 127
    attributes = {"bits": 8, "channels": 21}
    graph = graph_of("block_matmul", [x, panels], (2, 11, 21), attributes, DType.of(dtype))
    np.testing.assert_array_equal(model_of(graph)(x, panels)[0], (x @ weights.T).astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("m", "n", "k"),
    [(1, 21, 70), (8, 37, 9000), (3, 20000, 3), (1, 8200, 1030), (2, 3, 70000)],
    ids=["small", "cut-sums", "cut-channels", "two-transfers", "too-deep"],
)
def test_a_few_rows_take_their_weights_straight_from_memory(dtype, m, n, k):
    x, weights, bias = (RANDOM.integers(-3, 4, shape) for shape in [(m, k), (n, k), (n,)])
    inputs = [array.astype(dtype) for array in (x, weights, bias)]
    model = model_of(graph_of("fully_connected", inputs, (m, n), {}, DType.of(dtype)))
    np.testing.assert_array_equal(model(*inputs)[0], (x @ weights.T + bias).astype(dtype))
    assert re.findall(r"\w*MATMUL", model.program.disassemble())[0] == "STREAM_MATMUL"


def test_a_row_has_the_same_bits_whether_its_weights_stream_or_not():
    x, weights = (RANDOM.standard_normal(shape, np.float32) for shape in [(9, 1000), (50, 1000)])
    one, all_nine = (
        model_of(graph_of("fully_connected", [rows, weights], (len(rows), 50), {}))
        for rows in (x[:1], x)
    )
    assert "STREAM_MATMUL" not in all_nine.program.disassemble()
    np.testing.assert_array_equal(one(x[:1], weights)[0], all_nine(x, weights)[0][:1])


@pytest.mark.parametrize("bad", [-1, 32, 1 << 62])
def test_block_gather_gives_real_rows_and_fails_on_a_bad_index(bad):
    panels, weights = eight_bit_panels(RANDOM, 32, 64)
    indices = np.array([31, 0, 17])
    model = model_of(graph_of("block_gather", [panels, indices], (3, 64), {"bits": 8}))
    np.testing.assert_array_equal(model(panels, indices)[0], weights[indices])
    with pytest.raises(npu.Error, match="index"):
        model(panels, np.array([0, bad, 0]))


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"bits": 7}, "there is no block format"),
        ({"bits": 264}, "there is no block format"),
        ({"bits": 8, "block": 16}, "there is no block format"),
        ({"bits": 4}, "are not panels made of groups of 288 bytes"),
        ({"bits": 8, "channels": 17}, "1 panels do not hold 17 channels"),
    ],
)
def test_weights_that_do_not_match_their_format_are_refused(attributes, reason):
    inputs = [np.zeros((1, 32), np.float32), eight_bit_panels(RANDOM, 16, 32)[0]]
    (node,) = graph_of("block_matmul", inputs, (1, 16), attributes).placement()
    assert reason in node.reason
