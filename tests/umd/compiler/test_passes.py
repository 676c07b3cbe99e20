# SPDX-License-Identifier: MIT
"""Each pass does its work, can be turned off, and leaves the results alone."""

import re

import numpy as np
import pytest
from harness import PASSES, npu
from public_models import MOBILENET_V1, model_path, public_case
from random_graph import RandomGraph

UNIT_STRIDES = {"strideW": 1, "strideH": 1}


def convolution(g, x, weights=None):
    weights = weights or g.fresh(np.float32, [4, 3, 3, x.shape[3]], constant=True)
    bias = g.fresh(np.float32, [4], constant=True)
    y = g.tensor(np.float32)
    return g.apply("CONV_2D", [x, weights, bias], y, "Conv2D", exact=False, **UNIT_STRIDES)


def half_weights(g, x):
    half = g.fresh(np.float16, [4, 3, 3, 3], constant=True)
    return convolution(g, x, g.apply("DEQUANTIZE", [half], g.like(x)))


def transposes(g, x):
    y = g.apply("TRANSPOSE", [x, g.integers([0, 3, 1, 2])], g.like(x))
    y = g.apply("ABS", [y], g.like(x))
    return g.apply("TRANSPOSE", [y, g.integers([0, 2, 3, 1])], g.like(x))


def constants(g, x):
    a, b = (g.fresh(np.float32, [3], constant=True) for _ in range(2))
    return g.apply("MUL", [x, g.apply("SUB", [a, b], g.like(x), "Sub")], g.like(x), "Mul")


def padding(g, x):
    border = g.integers([[0, 0], [2, 0], [1, 3], [0, 0]])
    return convolution(g, g.apply("PAD", [x, border], g.like(x)))


def batch_norm(g, x):
    y = convolution(g, x)
    for name in ("Mul", "Add"):
        y = g.apply(name.upper(), [y, g.fresh(np.float32, [4], constant=True)], g.like(x), name)
    return y


def activation(g, x):
    return g.apply("RELU6", [convolution(g, x)], g.like(x))


@pytest.mark.parametrize(
    ("name", "make", "removed"),
    [
        ("narrow-weights", half_weights, ["cast"]),
        ("cancel-transposes", transposes, ["transpose"]),
        ("fold-constants", constants, ["sub"]),
        ("fold-padding", padding, ["pad"]),
        ("fold-batch-norm", batch_norm, ["mul", "add"]),
        ("fold-activations", activation, ["clamp"]),
    ],
)
def test_a_pass_alone_removes_its_nodes(name, make, removed, tmp_path):
    g = RandomGraph(1)
    case = g.case(name, [make(g, g.fresh(np.float32, [1, 8, 7, 3]))])
    others = [word for other in PASSES if other != name for word in ("--disable-pass", other)]
    case.check_in_process(tmp_path, options=[*others, "--dump-passes", str(tmp_path / "dumps")])
    before, after, _ = (path.read_text() for path in sorted((tmp_path / "dumps").iterdir()))
    for kind in removed:
        assert f"= {kind}(" in before
        assert f"= {kind}(" not in after


def test_intermediates_stay_in_sram_unless_told_not_to(tmp_path):
    case = public_case(MOBILENET_V1)
    kept = case.check_in_process(tmp_path)["counters"]
    assert kept["bytes_written"] == 1001 * len(case.samples)
    spilled = case.check_in_process(tmp_path, options=["--disable-pass", "keep-in-sram"])
    assert spilled["counters"]["bytes_written"] > 5_000_000 * len(case.samples)


def test_scratch_memory_is_reused_unless_told_not_to(tmp_path):
    def scratch(*passes):
        options = [word for name in ("keep-in-sram", *passes) for word in ("--disable-pass", name)]
        npu("compile", model_path(MOBILENET_V1), "-o", tmp_path / "m.npu", *options)
        return int(re.search(r"(\d+) of scratch", npu("inspect", tmp_path / "m.npu").stdout)[1])

    # The largest layer reads 112x112x32 and writes 112x112x64.
    assert scratch() == 112 * 112 * 96
    assert scratch("reuse-memory") > 5_000_000


def test_compressed_weights_are_smaller_and_give_the_same_bytes(tmp_path):
    case = public_case(MOBILENET_V1)
    plain = case.check_in_process(tmp_path)["counters"]["bytes_read"]
    compressed = case.check_in_process(tmp_path, options=["--compress-weights"])
    assert compressed["counters"]["bytes_read"] < 0.9 * plain


@pytest.mark.parametrize("sram", ["2M", "64K"])
@pytest.mark.parametrize("bits", [8, 4])
def test_weights_that_fit_the_narrow_format_lose_nothing(bits, sram, tmp_path):
    g = RandomGraph(2)
    most = 2 ** (bits - 1) - 1

    def weights(shape, axis):
        steps = np.moveaxis(g.rng.integers(-most, most, shape, endpoint=True), axis, -1)
        steps[(0,) * (len(shape) - 1)] = most
        values = np.moveaxis(steps * g.rng.uniform(0.1, 1, shape[axis]) / most, -1, axis)
        return g.fresh(np.float32, shape, values=values, constant=True)

    y = convolution(g, g.fresh(np.float32, [1, 9, 9, 3001]), weights([4, 3, 3, 3001], 0))
    inputs = [y, weights([1, 3, 3, 8], 3), g.fresh(np.float32, [8], constant=True)]
    y = g.apply("DEPTHWISE_CONV_2D", inputs, g.like(y), "DepthwiseConv2D", **UNIT_STRIDES)
    y = g.apply("FULLY_CONNECTED", [y, weights([21, 72], 0), None], g.like(y), "FullyConnected")
    y = g.apply("BATCH_MATMUL", [y, weights([21, 5], 1)], g.like(y), "BatchMatMul")
    case = g.case("narrow", [y])
    full = case.check_in_process(tmp_path, f"sram={sram}")["counters"]["bytes_read"]
    options = ["--conv-weights", str(bits), "--fc-weights", str(bits)]
    narrow = case.check_in_process(tmp_path, f"sram={sram}", options)["counters"]["bytes_read"]
    assert full - narrow > 4 * 9 * 3001 * 2


@pytest.mark.parametrize(
    "name", ["deeplabv3_257_float", "mediapipe_face_detection_short_range_fp16"]
)
def test_half_precision_stays_within_a_percent(name, tmp_path):
    case = public_case(name)
    npu(*case.write(tmp_path), "--fp16-compute", "--fp16-outputs")
    for ours, theirs in zip(case.outputs(tmp_path, 0), case.expected[0], strict=True):
        assert ours.dtype == np.float16
        assert np.abs(ours - theirs).max() < 0.01 * np.abs(theirs).max()
