# SPDX-License-Identifier: MIT
"""Stripes, double buffering and prefetch lower the modelled cycles, and change no result."""

import json
import os
import re

import numpy as np
import pytest
from harness import npu
from public_models import MOBILENET_V1, model_path, public_case
from random_graph import RandomGraph
from random_layers import SAME, VALID

# Of the default device.
BYTES_A_CYCLE = 16
MACS_A_CYCLE = 2048


def counters(case, folder, *disabled, sim=""):
    options = [word for name in disabled for word in ("--disable-pass", name)]
    report = case.check_in_process(folder, sim, options)["counters"]
    return {key: value // len(case.samples) for key, value in report.items()}


def traffic(counted):
    return counted["bytes_read"] + counted["bytes_written"]


def test_prefetch_and_double_buffering_each_save_cycles(tmp_path):
    case = public_case(MOBILENET_V1)
    neither = counters(case, tmp_path, "prefetch", "double-buffer")
    for other in ("prefetch", "double-buffer"):
        one = counters(case, tmp_path, other)
        assert one["modelled_cycles"] < 0.9 * neither["modelled_cycles"]
        assert traffic(one) < 1.001 * traffic(neither)  # tiles of rows share a few


@pytest.mark.parametrize("rows", [1, 32, 128, 256])
def test_weights_bound_at_run_time_stream_once_at_the_speed_of_the_slower_engine(rows, tmp_path):
    g = RandomGraph(rows)
    x = g.fresh(np.int8, [rows, 1024], 0.1)
    weights = g.fresh(np.int8, [4096, 1024], 0.01)
    y = g.tensor(np.int8, [rows, 4096], 5.0)
    g.operator("FULLY_CONNECTED", [x, weights, None], [y], "FullyConnected")
    counted = counters(g.case("product", [y]), tmp_path)
    assert counted["bytes_read"] == (rows + 4096) * 1024
    roof = max(traffic(counted) / BYTES_A_CYCLE, rows * 4096 * 1024 / MACS_A_CYCLE)
    assert roof < counted["modelled_cycles"] < 1.2 * roof


def test_tiles_follow_the_devices_speeds(tmp_path):
    def commands(*target):
        path = tmp_path / "m.npu"
        npu("compile", model_path(MOBILENET_V1), "-o", path, "--disable-pass", "prefetch", *target)
        return npu("inspect", path).stdout

    default = commands()
    assert commands("--target", "threads=1") == default
    # With nothing to hide, there is no reason to cut a layer up.
    assert commands("--target", "bandwidth=4000G").count(" CONV ") < default.count(" CONV ")


@pytest.mark.parametrize("name", ["deeplabv3_257_float", "deeplabv3_mnv2_dm05_pascal_quant"])
def test_stripes_keep_large_pictures_out_of_memory(name):
    def counted(*options):
        text = npu("bench", model_path(name), "--runs", 1, "--json", *options).stdout
        return json.loads(text)["counters"]

    whole, striped = counted("--disable-pass", "stripe-layers"), counted()
    assert traffic(striped) < 0.4 * traffic(whole)
    assert striped["modelled_cycles"] < 0.6 * whole["modelled_cycles"]
    assert striped["macs"] < 1.01 * whole["macs"]


def convolution(g, x, channels, size=(1, 1), depthwise=False, **fields):
    shape = [1, *size, channels] if depthwise else [channels, *size, x.shape[3]]
    weights = g.fresh(np.int8, shape, 0.01, constant=True)
    bias = g.fresh(np.int32, [channels], x.scale * 0.01, values=[7] * channels, constant=True)
    y = g.tensor(np.int8, (), x.scale * 0.7 * np.sqrt(np.prod(shape) / channels), 3)
    kind = ("DEPTHWISE_CONV_2D", "DepthwiseConv2D") if depthwise else ("CONV_2D", "Conv2D")
    fields = {"strideH": 1, "strideW": 1, "padding": SAME, **fields}
    return g.apply(kind[0], [x, weights, bias], y, kind[1], **fields)


def window(g, x):
    fields = {"padding": g.pick(SAME, SAME, VALID), "strideH": g.pick(1, 1, 1, 2, 3), "strideW": 1}
    size = (g.between(1, 4), g.between(1, 3))
    dilation = g.pick(1, 1, 2, 3, 4)
    if x.shape[1] < 16 or x.shape[2] < 4:
        return x
    if g.chance(0.25):
        name = g.pick("AVERAGE_POOL_2D", "MAX_POOL_2D")
        fields |= {"filterHeight": size[0], "filterWidth": size[1]}
        return g.apply(name, [x], g.like(x), "Pool2D", **fields)
    return convolution(g, x, x.shape[3], size, g.chance(0.8), dilationHFactor=dilation, **fields)


def residual(g, x):
    y = convolution(g, x, x.shape[3], (3, 3), True, dilationHFactor=g.pick(1, 2))
    return g.apply("ADD", [x, y], g.like(x), "Add")


def gate(g, x):
    share = g.apply("LOGISTIC", [x], g.tensor(np.int8, (), 1 / 256, -128))
    return g.apply("MUL", [x, share], g.like(x), "Mul")


def concatenation(g, x):
    y = g.apply("RELU", [x], g.like(x))
    return g.apply("CONCATENATION", [x, y], g.like(x), "Concatenation", axis=g.pick(2, 3, 3))


def resize(g, x):
    size = g.integers([x.shape[1] + g.between(1, 20), x.shape[2]])
    return g.apply("RESIZE_NEAREST_NEIGHBOR", [x, size], g.like(x), "ResizeNearestNeighbor")


def wide_in_the_middle(seed):
    """A narrow picture is widened beyond SRAM, worked on, and narrowed again."""
    g = RandomGraph(seed)
    x = g.fresh(np.int8, [g.pick(1, 1, 2, 3), g.between(40, 70), g.between(20, 30), 4], 0.1, -5)
    x = convolution(g, convolution(g, x, 4, (3, 3)), 64)
    for _ in range(g.between(1, 3)):
        x = g.pick(window, window, window, window, residual, gate, concatenation, resize)(g, x)
    if g.chance(0.2):
        y = g.apply("ARG_MAX", [x, g.integers([3])], g.tensor(np.int32), "ArgMax", outputType=2)
    else:
        y = convolution(g, x, 4)
    return g.case(f"chain {seed}", [y])


def test_random_chains_match_in_stripes(tmp_path):
    seeds = int(os.environ.get("NPU_RANDOM_GRAPHS", "300")) // 5
    striped = 0
    for seed in range(seeds):
        case = wide_in_the_middle(seed)
        case.check_in_process(tmp_path, "sram=128K", ["--dump-passes", str(tmp_path / "dumps")])
        (kernels,) = (tmp_path / "dumps").glob("*allocate*")
        layers = [int(layer) for layer in re.findall(r"# layer (\d+)", kernels.read_text())]
        striped += layers != sorted(layers)
    assert striped > 0.8 * seeds


def test_a_dilated_window_is_striped_with_no_work_done_twice(tmp_path):
    g = RandomGraph(1)
    x = convolution(g, convolution(g, g.fresh(np.int8, [1, 32, 32, 4], 0.1), 4), 128)
    y = convolution(g, convolution(g, x, 128, (3, 3), True, dilationHFactor=4), 4)
    counted = counters(g.case("dilated", [y]), tmp_path, sim="sram=160K")
    assert counted["bytes_written"] == 32 * 32 * 4
    assert counted["macs"] == 32 * 32 * (4 * 4 + 128 * (4 + 9 + 4))
