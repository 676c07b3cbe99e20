# SPDX-License-Identifier: MIT
"""Chosen cases in which the answer, or the error, must be ONNX Runtime's."""

import numpy as np
import pytest
from onnx_support import (
    assert_close,
    both_ways,
    floats,
    imported,
    model_for,
    npu_session,
    on_cpu,
    provided,
)

import npu_stack

NAN, INF = np.nan, np.inf
MAX32, MAX64 = 2**31 - 1, 2**63 - 1
SPECIAL = np.float32([NAN, INF, -INF, 0, -0.0, 3e38, -3e38, 1, -1])
NAN_AT_EACH_PLACE = np.where(np.eye(3), NAN, [1, 3, 2]).astype(np.float32)


def assert_as_on_cpu(model, feed, capfd):
    expected = on_cpu(model, feed)
    for results in both_ways(model, feed, capfd):
        for ours, theirs in zip(results, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(
    ("nodes", "x", "c"),
    [
        ("y = Clip(x, c)", SPECIAL, np.float32(0)),
        ("y = Clip(x, c, c)", SPECIAL, np.float32(NAN)),
        ("y = Clip(x, , c)", np.int64([2**53 + 1, MAX64]), 2**53 + 3),
        ("y = HardSwish(x)", SPECIAL[:7], 0),
        ("y = Celu <alpha = 0.5> (x)", SPECIAL[:7], 0),
        ("y = LeakyRelu <alpha = 0.0> (x)", SPECIAL, 0),
        ("y = PRelu(x, c)", SPECIAL, np.float32([INF])),
        ("y = Pow(x, c)", np.float32([-INF, 4, 9, -1]), np.float32(0.5)),
        ("y = Pow(x, c)", np.float32([2, 3, 10, -5]), np.float32([10, 5, 6, 4])),
        ("y = Pow(x, c)", np.float32([-1, -2]), 2**24 + 1),
        ("y = Max(x, c)", SPECIAL, SPECIAL[::-1]),
        ("y = ReduceLogSumExp(x)", np.float32([3.3e38, 3.4e38]), 0),
        ("y = ReduceMax(x, c)", NAN_AT_EACH_PLACE, [1]),
        ("y = ReduceMin(x, c)", NAN_AT_EACH_PLACE, [0]),
        ("y = ArgMax <axis = 1, select_last_index = 1> (x)", NAN_AT_EACH_PLACE, 0),
        ("y = Hardmax(x)", NAN_AT_EACH_PLACE, 0),
        ("y = GlobalMaxPool(x)", NAN_AT_EACH_PLACE[None], 0),
        ("y = MaxPool <kernel_shape = [2]> (x)", NAN_AT_EACH_PLACE[None], 0),
        ("y = Cast <to = 6> (x)", SPECIAL, 0),
        ("y = Cast <to = 7> (x)", SPECIAL, 0),
        ("y = Cast <to = 2> (x)", SPECIAL, 0),
        ("y = QuantizeLinear(x, c)", SPECIAL, np.float32(1)),
        ("y = ReduceSum(x)", np.int32([MAX32, MAX32, 5]), 0),
        ("y = ReduceSum(x)", np.int64([-MAX64, -MAX64, 5]), 0),
        ("y = ReduceProd(x)", np.int32([-70000, 70000]), 0),
        ("y = ReduceMean(x)", np.int64([2**62, 2**62, 2**62]), 0),
        ("y = Trilu(x, c)", floats(2, 2), MAX64),
        ("y = Pad(x, c, v)", np.int64([1]), [1, 1]),
        ("r = Range(z, v, c) y = Add(r, x)", np.array(0), 2**52),
        ("y = ScatterND(x, c, u)", floats(4), [[1], [-3], [2], [1]]),
    ],
)
def test_a_special_or_extreme_value_gives_the_cpus_result(nodes, x, c, capfd):
    model = model_for(nodes, {"x": x}, c=c, z=0, v=2**53 + 1, u=np.float32([1, 2, 3, 4]))
    assert_as_on_cpu(model, {"x": x}, capfd)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_in_a_long_row_only_a_leading_nan_is_found(op, capfd):
    x = floats(3, 300_000)
    x[0, 0] = x[1, 1] = x[2, -1] = x[1, ::4096][1:] = NAN
    assert_as_on_cpu(model_for(f"y = {op} <axis = 1> (x)", {"x": x}), {"x": x}, capfd)


def test_the_last_of_many_repeated_scatter_indices_wins(capfd):
    feed = {"i": np.random.default_rng(0).integers(0, 30, (200_000, 2)), "u": floats(200_000, 3)}
    model = model_for("y = ScatterND(x, i, u)", feed, x=floats(30, 40, 3))
    assert_as_on_cpu(model, feed, capfd)


@pytest.mark.parametrize(
    ("nodes", "x", "c"),
    [
        ("y = Div(c, x)", np.int64([2, 0]), [4, 4]),
        ("y = Div(x, c)", np.uint8([2, 1]), np.uint8(0)),
        ("q = Div(c, c) y = Add(x, q)", np.int64([2]), [0]),
        ("y = Mod(c, x)", np.int32([2, 0]), np.int32(4)),
        ("y = Mod <fmod = 1> (c, x)", np.int32([2, 0]), np.int32(4)),
        ("y = Gather(c, x)", np.int64([2**32]), floats(3)),
        ("y = Gather(c, x)", np.int64([-4]), floats(3)),
        ("y = GatherND(c, x)", np.int64([0, 3]), floats(3, 3)),
        (
            "u = Cast <to = 1> (x) v = ReduceMax <keepdims = 0> (u) y = ScatterND(c, x, v)",
            np.int64([0, 3]),
            floats(3, 3),
        ),
        ("y = Gemm(x, x, c)", floats(1, 1), floats(2, 2)),
        ("y = Conv <kernel_shape = [2]> (x, c)", floats(1, 1, 5), floats(1, 1, 3)),
        ("y = InstanceNormalization(x, c, c)", floats(1, 2, 5), floats(1)),
        ('y = Pad <mode = "reflect"> (x, c)', floats(3), [3, 0]),
        ("y = Add(x, c)", floats(3), np.float16(1)),
        ('y = Resize <nearest_mode = "up"> (x, , c)', floats(3), np.float32([2])),
    ],
)
def test_what_fails_on_the_cpu_is_an_error(nodes, x, c):
    feed = {"x": x}
    model = model_for(nodes, feed, c=c)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        on_cpu(model, feed)
    with pytest.raises(npu_stack.Error):
        imported(model, feed)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        npu_session(model, fallback=True).run(None, feed)


@pytest.mark.parametrize(
    ("nodes", "opset"),
    [
        ("y, unread = Dropout(x)", 9),
        ("y, unread = Dropout(x)", 21),
        ("y, unread = MaxPool <kernel_shape = [2, 2]> (x)", 21),
        ("y, unread, neither = LayerNormalization(x, c)", 21),
    ],
)
def test_an_output_that_nothing_reads_is_no_reason_to_refuse(nodes, opset, capfd):
    feed = {"x": floats(1, 2, 3, 4)}
    model = model_for(nodes, feed, opset, c=floats(4))
    for results in both_ways(model, feed, capfd):
        assert_close(results, on_cpu(model, feed))


@pytest.mark.parametrize(
    "reader",
    [
        "",
        "z = Neg(i)",
        "z = If (c) <then_branch = a () => (int64[1, 1, 2] p) { p = Neg(i) },"
        " else_branch = b () => (int64[1, 1, 2] q) { q = Abs(i) }>",
    ],
)
def test_indices_that_something_reads_come_from_the_cpu(reader):
    feed = {"x": floats(1, 1, 3), "c": np.array(True)}
    nodes = f"y, i = MaxPool <kernel_shape = [2]> (x) {reader}"
    model = model_for(nodes, feed, outputs=["y", "z" if reader else "i"])
    assert_close(npu_session(model, fallback=True).run(None, feed), on_cpu(model, feed))


def test_unread_statistics_still_put_an_old_batch_norm_in_training():
    feed = {"x": floats(2, 2, 2)}
    nodes = "y, a, b, d, e = BatchNormalization(x, c, c, c, c)"
    with pytest.raises(npu_stack.Error, match="training"):
        imported(model_for(nodes, feed, 9, c=np.float32([1, 1])), feed)


def test_the_importer_refuses_a_value_for_an_input_that_has_an_initializer(capfd):
    feed = {"x": floats(3), "w": floats(3, seed=1)}
    model = model_for("y = Add(x, w)", feed, w=floats(3, seed=2))
    with pytest.raises(TypeError, match="'w'"):
        npu_stack.Model(model.SerializeToString())(**feed)
    assert_close(provided(model, feed, capfd), on_cpu(model, feed))
