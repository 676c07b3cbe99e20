# SPDX-License-Identifier: MIT
"""What ONNX's node tests leave out: operators on a convolution's result, and computed shapes."""

import numpy as np
import pytest
from onnx_support import assert_close, floats, imported, model_of, on_cpu

CONSTANTS = {
    "w": floats(8, 4, 3, 3),
    "w1": floats(8, 8, 1, 1),
    "grouped": floats(6, 4, 2, 3),
    "depthwise": floats(16, 1, 3, 3),
    "up": floats(8, 3, 3, 2),
    "line": floats(5, 8, 3),
    "b6": floats(6),
    "b8": floats(8),
    "v8": floats(8, seed=1) + 2,
    "planes": floats(8, 1, 1),
    "row": floats(7),
    "matrix": floats(7, 5),
    "half": np.float32(0.5),
    "zero": [0],
    "one": [1],
    "two": [2],
    "last": [-1],
    "least": [-(2**63)],
    "spatial": [2, 3],
    "picks": [5, -1, 0],
    "flat": [0, 0, -1],
    "pads": [0, 0, 1, 2, 0, 0, 3, 0],
    "cuts": [0, -1, 2, -2, 0, 1, -1, 3],
    "double": np.float32([1, 1, 2, 2]),
    "odd": np.float32([1, 1, 1.7, 0.6]),
    "sizes": [2, 8, 11, 9],
    "repeats": [1, 2, 1, 3],
}

# Each keeps the channels last, so a convolution after it needs no transpose.
IN_PLACE = [
    "y = BatchNormalization(c, b8, b8, b8, v8)",
    "y = InstanceNormalization(c, v8, b8)",
    "y = LRN <size = 3, alpha = 0.5> (c)",
    "y = PRelu(c, planes)",
    "y = Add(c, row)",
    "y = Mish(c)",
    "y = Clip(c, , half)",
    "y = Softmax <axis = 1> (c)",
    "m = GlobalAveragePool(c) s = HardSigmoid(m) y = Mul(s, c)",
    "m = ReduceMax(c, spatial) y = Sub(c, m)",
    "a, b = Split <axis = 1, num_outputs = 2> (c) y = Concat <axis = 1> (b, a)",
    "y = Slice(c, last, least, two, last)",
    "y = Gather <axis = 2> (c, picks)",
    "y = Pad(c, pads, half)",
    'y = Pad <mode = "reflect"> (c, pads)',
    "y = MaxPool <kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1> (c)",
    "y = AveragePool <kernel_shape = [3, 3], strides = [2, 3], pads = [1, 0, 1, 2], ceil_mode = 1,"
    " count_include_pad = 1> (c)",
    "y = Resize(c, , double)",
    "y = Resize(c, , odd)",
    'y = Resize <mode = "linear"> (c, , double)',
    'y = Resize <mode = "linear"> (c, , odd)',
    'y = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (c, , , sizes)',
    'y = Resize <mode = "linear", coordinate_transformation_mode = "asymmetric"> (c, , , sizes)',
    'y = Resize <mode = "cubic"> (c, , , sizes)',
]

OTHERS = [
    "y = Conv <group = 2, strides = [2, 1], dilations = [2, 1], pads = [0, 1, 2, 0]>"
    " (c, grouped, b6)",
    'y = Conv <group = 8, strides = [2, 2], auto_pad = "SAME_LOWER"> (c, depthwise)',
    "y = ConvTranspose <group = 2, strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 2]>"
    " (c, up, b6)",
    "f = Reshape(c, flat) l = Conv <strides = [2], pads = [1, 2]> (f, line)"
    " y = MaxPool <kernel_shape = [2]> (l)",
    "y = Pad(c, cuts)",
    "y = MatMul(c, matrix)",
    "y = MatMul(c, row)",
    "y = LayerNormalization(c, row)",
    "y = GroupNormalization <num_groups = 2> (c, v8, b8)",
    "y = ReduceMean <keepdims = 0> (c, one)",
    "y = LogSoftmax <axis = 2> (c)",
    "i = ArgMax <axis = 1> (c) y = GatherElements <axis = 1> (c, i)",
    "i = ArgMin <axis = 2, keepdims = 0, select_last_index = 1> (c) y = Cast <to = 1> (i)",
    "y = Tile(c, repeats)",
    'y = DepthToSpace <blocksize = 2, mode = "CRD"> (c)',
    "y = DepthToSpace <blocksize = 2> (c)",
    "t = Transpose <perm = [3, 0, 2, 1]> (c) y = Add(t, b8)",
    "y = Flatten <axis = 2> (c)",
    # As PyTorch exports expand(), and interpolate() by a factor.
    "s = Shape(c) n = Shape(s) o = ConstantOfShape <value = int64[1] {1}> (n) m = Neg(o)"
    " e = Equal(s, m) t = Where(e, o, s) p = Expand(planes, t) y = Add(c, p)",
    "s = Shape(c) f = Cast <to = 1> (s) m = Mul(f, odd) l = Floor(m) t = Cast <to = 7> (l)"
    " y = Resize(c, , , t)",
]


def run_after_convolution(nodes, result):
    graph = f"(float[2, 4, 8, 9] x) => (float[] {result}) {{ c = Conv(x, w) {nodes} }}"
    model = model_of(graph, **CONSTANTS)
    feed = {"x": floats(2, 4, 8, 9)}
    results, kinds = imported(model, feed)
    assert_close(results, on_cpu(model, feed))
    return kinds


@pytest.mark.parametrize("nodes", IN_PLACE)
def test_between_convolutions_only_the_input_and_output_are_transposed(nodes):
    assert run_after_convolution(f"{nodes} z = Conv(y, w1)", "z").count("transpose") == 2


@pytest.mark.parametrize("nodes", OTHERS)
def test_an_operator_reads_a_convolutions_result_in_onnxs_order(nodes):
    run_after_convolution(nodes, "y")


def test_padding_batch_norm_and_relu_become_part_of_the_convolution():
    nodes = "p = Pad(c, pads) d = Conv(p, w1) n = BatchNormalization(d, b8, b8, b8, v8) y = Relu(n)"
    assert run_after_convolution(nodes, "y") == ["transpose", "conv_2d", "conv_2d", "transpose"]


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Softmax(x)",
        "y = Clip <min = -0.25, max = 0.5> (x)",
        "y = Slice <starts = [1], ends = [-1], axes = [3]> (x)",
        "y = Upsample(x, double)",
        "y = Pad <pads = [0, 1, 0, 0, 0, 0, 2, 0], value = 3.0> (x)",
        "y = ReduceSum <axes = [1, 3], keepdims = 0> (x)",
        "a, y = Split <axis = 3, split = [1, 4]> (x)",
        "u = Unsqueeze <axes = [0, 5]> (x) y = Squeeze <axes = [0]> (u)",
        "y = Resize(x, odd)",
        'y = Resize <mode = "linear"> (x, double)',
    ],
)
def test_an_older_opset_keeps_its_own_meaning(nodes):
    opset = 10 if "Resize" in nodes else 9
    model = model_of(f"(float[2, 3, 4, 5] x) => (float[] y) {{ {nodes} }}", opset, **CONSTANTS)
    feed = {"x": floats(2, 3, 4, 5)}
    assert_close(imported(model, feed)[0], on_cpu(model, feed))
