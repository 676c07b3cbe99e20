# SPDX-License-Identifier: MIT
"""Each limit of a command or of the compiler, at the limit and one past it."""

import numpy as np
import pytest
from harness import Case, npu
from random_graph import RandomGraph
from random_layers import SAME, VALID
from tflite_builder import ModelBuilder

LARGEST_SRAM = "sram=64M"


def refusal(builder, outputs, folder):
    (folder / "m.tflite").write_bytes(builder.build(outputs))
    message = npu("compile", folder / "m.tflite", "-o", folder / "m.npu", status=1).stderr
    assert not (folder / "m.npu").exists()
    return message


def check(g, y, folder):
    for sim in ("sram=64K", LARGEST_SRAM):
        g.case("limit", [y]).check_in_process(folder, sim)


def convolution(g, shape, window, channels=1, padding=VALID, name="CONV_2D", **fields):
    x = g.fresh(np.int8, shape, 0.1, 3)
    depthwise = name != "CONV_2D"
    weights_shape = [1, *window, channels] if depthwise else [channels, *window, shape[3]]
    weights = g.fresh(np.int8, weights_shape, 0.01, constant=True)
    bias = g.fresh(np.int32, [channels], 0.001, constant=True)
    depth = np.prod(weights_shape) / channels
    y = g.tensor(np.int8, (), 0.1 * np.sqrt(depth))
    options = "DepthwiseConv2D" if depthwise else "Conv2D"
    fields = {"strideW": 1, "strideH": 1, "padding": padding, **fields}
    return g.operator(name, [x, weights, bias], [y], options, **fields)


WINDOW_FIELDS = {
    "window": lambda g, n: convolution(g, [1, 1, 32770, 1], [1, n]),
    "strides": lambda g, n: convolution(g, [1, 70000, 1, 1], [2, 1], strideH=n),
    "dilations": lambda g, n: convolution(g, [1, 1, 70000, 1], [1, 3], 1, SAME, dilationWFactor=n),
}


@pytest.mark.parametrize("field", WINDOW_FIELDS)
def test_window_fields_reach_their_limit(field, tmp_path):
    g = RandomGraph(1)
    check(g, WINDOW_FIELDS[field](g, 32767), tmp_path)
    g = RandomGraph(1)
    message = refusal(g, [WINDOW_FIELDS[field](g, 32768)], tmp_path)
    assert field in message
    assert "32767" in message


def pool(g, shape, window, name="AVERAGE_POOL_2D", dtype=np.int8):
    x = g.fresh(dtype, shape, *g.quantization_for(dtype))
    fields = {"filterHeight": window[0], "filterWidth": window[1], "strideH": 1, "strideW": 1}
    return g.operator(name, [x], [g.like(x)], "Pool2D", padding=VALID, **fields)


def arg_max(g, count):
    x = g.fresh(np.int8, [3, count, 2], 0.1)
    inputs = [x, g.integers([1])]
    return g.operator("ARG_MAX", inputs, [g.tensor(np.int32)], "ArgMax", outputType=2)


def unary(g, name, count):
    x = g.fresh(np.int8, [count], 0.1, 7)
    return g.operator(name, [x], [g.like(x)])


# What a command cannot take in one piece is cut up, so both sides of each limit must work.
SPLIT_LIMITS = {
    "positions": lambda g, past: convolution(g, [1, 32767 + past, 1, 1], [3, 1], 1, SAME),
    "macs": lambda g, past: convolution(g, [1, 1, 1024 + past, 512], [1, 1], 512),
    "vector work": lambda g, past: unary(g, "RELU", 2**24 + past),
    "dma bytes": lambda g, past: unary(g, "SQUEEZE", 2**24 + past),
    "depth multiplier": lambda g, past: convolution(
        g, [1, 5, 5, 2], [3, 3], 2 * (256 + past), name="DEPTHWISE_CONV_2D"
    ),
    "depth": lambda g, past: convolution(g, [1, 3, 3, 20000 + past], [3, 3], 17),
    "pool taps": lambda g, past: pool(g, [1, 2, 8195, 3], [1, 8192 + past]),
    "max pool taps": lambda g, past: pool(g, [1, 2, 8195, 3], [1, 8192 + past], "MAX_POOL_2D"),
    "arg-max length": lambda g, past: arg_max(g, 32768 + past),
}


@pytest.mark.parametrize("past", [0, 1])
@pytest.mark.parametrize("limit", SPLIT_LIMITS)
def test_work_past_a_commands_limit_is_split(limit, past, tmp_path):
    g = RandomGraph(2)
    check(g, SPLIT_LIMITS[limit](g, past), tmp_path)


def reversed_axes(rank):
    builder = ModelBuilder()
    x = builder.input(np.int32, [2] * rank)
    order = builder.integers(range(rank)[::-1])
    return builder, builder.operator("TRANSPOSE", [x, order], [builder.tensor(np.int32)])


def test_rank_reaches_its_limit(tmp_path):
    builder, y = reversed_axes(8)
    values = np.arange(256, dtype=np.int32).reshape([2] * 8)
    Case("rank", builder.build([y]), [[values]], [[values.T]]).check_in_process(tmp_path)
    builder, y = reversed_axes(9)
    assert "9 dimensions; the limit is 8" in refusal(builder, [y], tmp_path)


def test_tensor_size_reaches_its_limit(tmp_path):
    def model(shape):
        builder = ModelBuilder()
        x = builder.input(np.uint8, shape)
        return builder, builder.operator("SQUEEZE", [x], [builder.tensor(np.uint8)])

    builder, y = model([65536, 65536])
    (tmp_path / "most.tflite").write_bytes(builder.build([y]))
    npu("compile", tmp_path / "most.tflite", "-o", tmp_path / "most.npu")
    builder, y = model([641, 6700417])  # 2^32 + 1
    assert "over the limit of 4 GiB" in refusal(builder, [y], tmp_path)


def test_node_count_has_a_limit(tmp_path):
    builder = ModelBuilder()
    y = builder.operator("NEG", [builder.input(np.float32, [1])], [builder.tensor(np.float32)])
    builder.graph.operators *= 100_001
    assert "100001 operators" in refusal(builder, [y], tmp_path)


def test_a_stream_too_long_to_store_is_refused_before_it_is_built(tmp_path):
    builder = ModelBuilder()
    a, b = (builder.input(np.int8, [60000, 60000], 0.1) for _ in range(2))
    y = builder.operator("BATCH_MATMUL", [a, b], [builder.tensor(np.int8, (), 1.0)], "BatchMatMul")
    (tmp_path / "m.tflite").write_bytes(builder.build([y]))
    command = ["compile", tmp_path / "m.tflite", "-o", tmp_path / "m.npu", "--sram", "64K"]
    assert "limit of 256 MiB" in npu(*command, status=1).stderr
