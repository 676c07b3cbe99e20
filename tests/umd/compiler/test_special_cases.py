# SPDX-License-Identifier: MIT
"""Corners that random graphs seldom reach."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import Case, npu
from public_models import model_path
from random_graph import RandomGraph
from random_layers import detection
from reference import run_reference
from tflite_builder import ModelBuilder, Tensor, parse, serialize

EVERY_INT16 = np.arange(-32768, 32768)


def check(case, folder):
    for sim in ("sram=2M", "sram=64K"):
        case.check_in_process(folder, sim)


@pytest.mark.parametrize("constant", [False, True])
def test_a_quotient_just_under_a_whole_number_is_floored_below_it(constant, tmp_path):
    g = RandomGraph(1)
    b = (g.rng.uniform(0.1, 3, 4000) * g.rng.choice([-1, 1], 4000)).astype(np.float32)
    a = (b * np.round(2 ** g.rng.uniform(0, 23, 4000)) * g.rng.choice([-1, 1], 4000)).astype(
        b.dtype
    )
    inputs = [g.fresh(np.float32, [], values=values, constant=constant) for values in (a, b)]
    floor = g.apply("FLOOR_DIV", inputs, g.tensor(np.float32))
    assert (g.values[floor.index] != np.floor(a / b)).sum() > 1000
    zeros = g.fresh(np.float32, [], values=np.zeros(4000))
    check(g.case("floor", [g.apply("ADD", [floor, zeros], g.tensor(np.float32))]), tmp_path)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED"])
def test_sums_next_to_a_rounding_boundary_go_the_references_way(name, dtype, tmp_path):
    """An error in the last bits of the multiplier shows only on such sums."""
    g = RandomGraph(1)
    outputs = []
    for _ in range(10):
        scales = g.rng.uniform(0.01, 0.03, 2).astype(np.float32)
        factor = 2**-22 * g.rng.uniform(0.5, 1)
        sums = (g.rng.integers(1, 120, 2000) + 0.5) / factor + g.rng.integers(-40, 40, 2000)
        shape = [1, 1, 1] if name == "CONV_2D" else [1]
        x = g.fresh(dtype, [1, *shape], scales[0])
        weights = g.constant(np.zeros([2000, *shape], dtype), scales[1])
        bias = g.constant(sums.astype(np.int32), scales[0] * scales[1])
        y = g.tensor(dtype, (), scales[0] * scales[1] / factor)
        options = ("Conv2D", {"strideW": 1, "strideH": 1}) if name == "CONV_2D" else (None, {})
        outputs.append(g.apply(name, [x, weights, bias], y, options[0], **options[1]))
    check(g.case(name, outputs), tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "fields", "output_scale"),
    [
        ("ABS", None, {}, None),
        ("EXP", None, {}, 1e-2),
        ("GELU", "Gelu", {}, None),
        ("GELU", "Gelu", {"approximate": True}, None),
        ("LEAKY_RELU", "LeakyRelu", {"alpha": 0.3}, None),
        ("LOG", None, {}, 3e-4),
        ("LOGISTIC", None, {}, 1 / 32768),
        ("QUANTIZE", None, {}, None),
        ("RELU", None, {}, None),
        ("SOFTMAX", "Softmax", {"beta": 0.7}, 1 / 32768),
        ("TANH", None, {}, 1 / 32768),
    ],
)
def test_int16_functions_are_exact_for_every_value(name, options, fields, output_scale, tmp_path):
    g = RandomGraph(2)
    outputs = []
    for scale in [2.0**-12, 2.0**-11, *g.rng.uniform(1e-4, 4e-4, 10)]:
        x = g.fresh(np.int16, [], scale, values=g.rng.permutation(EVERY_INT16).reshape(-1, 4))
        y = g.tensor(np.int16, (), output_scale or g.rng.uniform(1e-4, 4e-4))
        outputs.append(g.apply(name, [x], y, options, **fields))
    g.case(name, outputs).check_in_process(tmp_path)


@pytest.mark.parametrize("name", ["EXP", "GELU", "HARD_SWISH", "LOG", "LOGISTIC", "RSQRT", "TANH"])
def test_int8_functions_are_exact_for_every_value_at_many_scales(name, tmp_path):
    builder = ModelBuilder()
    rng = np.random.default_rng(3)
    samples, outputs = [], []
    for _ in range(2000):
        zero_point = -128 if name == "RSQRT" else int(rng.integers(-128, 128))
        x = builder.input(np.int8, [256], rng.uniform(0.005, 0.04), zero_point)
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}
        y = builder.tensor(np.int8, (), *fixed.get(name, (rng.uniform(0.01, 0.05), -20)))
        outputs.append(builder.operator(name, [x], [y]))
        samples.append(np.arange(-128, 128, dtype=np.int8))
    content = builder.build(outputs)
    expected = np.stack(run_reference(content, [samples])[0])

    # Our side reads one tensor under each quantization, so that it needs two files and not 4,000.
    source = builder.tensor(np.int8, [256], 1.0)
    functions, builder.graph.operators = builder.graph.operators, []
    for index in builder.graph.inputs:
        builder.operator("SQUEEZE", [source], [Tensor(index, np.int8, ())])
    builder.graph.operators += functions
    builder.graph.inputs = [source.index]
    rows = [builder.operator("CAST", [y], [builder.tensor(np.int8)]) for y in outputs]
    table = builder.operator("PACK", rows, [builder.tensor(np.int8)], "Pack")
    Case(name, builder.build([table]), [samples[:1]], [[expected]]).check_in_process(tmp_path)


def test_hard_swish_is_exact_where_precision_decides_its_16_bit_multipliers(tmp_path):
    g = RandomGraph(11)
    inner, outer = g.rng.uniform(0.02, 0.06, [2, 200_000]).astype(np.float32)

    def undecided(a, b):
        quotients = np.array([a / b, a / np.float64(b)], np.float64)
        single, double = np.floor(np.frexp(quotients)[0] * 2**15 + 0.5)
        return single != double

    chosen = undecided(inner, outer) | undecided(inner, np.float32(3))
    outputs = []
    for a, b in zip(inner[chosen], outer[chosen], strict=True):
        x = g.constant(np.arange(-128, 128, dtype=np.int8), a)
        outputs.append(g.operator("HARD_SWISH", [x], [g.tensor(np.int8, (), b, -50)]))
    assert len(outputs) > 100
    g.fresh(np.int8, [1])
    g.case("HARD_SWISH", outputs).check_in_process(tmp_path)


@pytest.mark.parametrize(("name", "options"), [("ADD", "Add"), ("SUB", "Sub")])
def test_int16_sums_with_power_of_two_scales_only_shift(name, options, tmp_path):
    g = RandomGraph(4)
    inputs = [g.fresh(np.int16, [5000], scale) for scale in (2.0**-15, 2.0**-12)]
    check(
        g.case(name, [g.apply(name, inputs, g.tensor(np.int16, (), 2.0**-12), options)]), tmp_path
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_a_signed_quantized_sum_is_the_sum(dtype, tmp_path):
    builder = ModelBuilder()
    x = builder.input(dtype, [9, 4], 0.5)
    y = builder.operator("SUM", [x, builder.integers([1])], [builder.tensor(dtype, (), 0.5)])
    values = np.random.default_rng(5).integers(-30, 30, [9, 4]).astype(dtype)
    check(Case("SUM", builder.build([y]), [[values]], [[values.sum(1, dtype)]]), tmp_path)


def test_softmax_of_a_flat_row_too_long_for_the_reference(tmp_path):
    builder = ModelBuilder()
    x = builder.input(np.uint8, [2, 5000], 0.1)
    y = builder.operator("SOFTMAX", [x], [builder.tensor(np.uint8, (), 1 / 256)], "Softmax", beta=1)
    values, expected = np.zeros([2, 2, 5000], np.uint8)
    values[1, :4], expected[1, :4] = 255, 64
    check(Case("SOFTMAX", builder.build([y]), [[values]], [[expected]]), tmp_path)


def test_int4_weights_are_unpacked(tmp_path):
    g = RandomGraph(6)
    values = g.rng.integers(-8, 8, [20, 34]).astype(np.int8)
    x = g.fresh(np.int8, [3, 34], 0.1, 5)
    weights = g.constant(values, 0.1)
    stored = g.graph.tensors[weights.index]
    stored.type = schema.TensorType.INT4
    nibbles = values.ravel().view(np.uint8) & 15
    g.model.buffers[stored.buffer].data = nibbles[::2] | nibbles[1::2] << 4
    y = g.apply("FULLY_CONNECTED", [x, weights, None], g.tensor(np.int8, (), 0.3), "FullyConnected")
    check(g.case("int4", [y]), tmp_path)


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_detection_keeps_the_references_boxes(dtype, regular, tmp_path):
    g = RandomGraph(7)
    outputs = detection(g, dtype, regular)
    assert g.values[outputs[3].index] == 20
    case = g.case("detection", outputs)
    check(case, tmp_path)
    if dtype == np.float32:
        # A NaN counts as a score below the threshold, and hides no other.
        for _, scores in case.samples:
            scores[scores < 0.3] = np.nan
        check(case, tmp_path)


@pytest.mark.parametrize(("anchors", "rows", "iou"), [(3000, 3000, 1.0), (25_200, 300, 0.3)])
def test_detection_decodes_as_the_reference_does_in_double(anchors, rows, iou, tmp_path):
    """Quantized inputs put many a centre halfway between two floats."""
    g = RandomGraph(10)
    places = g.rng.integers(1, 256, [anchors, 4])
    scores = g.rng.permutation(3 * anchors).reshape(1, anchors, 3)
    inputs = [
        g.fresh(np.uint8, [1, anchors, 4], 0.11, 128),
        g.fresh(np.float32, [], values=scores),
        g.fresh(np.uint8, [], 1 / 256, values=places, constant=True),
    ]
    outputs = [g.tensor(np.float32) for _ in range(4)]
    options = {"num_classes": 3, "max_detections": rows, "max_classes_per_detection": 2}
    options |= {"y_scale": 10.0, "x_scale": 3.0, "h_scale": 5.0, "w_scale": 1.0}
    options |= {"nms_score_threshold": 0.0, "nms_iou_threshold": iou}
    g.apply("TFLite_Detection_PostProcess", inputs, outputs, **options)
    assert g.values[outputs[3].index] == rows
    case = g.case("detection", outputs)
    case.check_in_process(tmp_path)
    case.check_in_process(tmp_path, "sram=64K,check=on")


def test_an_output_may_be_an_input_a_constant_or_another_output(tmp_path):
    g = RandomGraph(8)
    x = g.fresh(np.int8, [4, 5], 0.1)
    y = g.apply("RELU", [x], g.like(x))
    constant = g.fresh(np.int32, [3], constant=True)
    check(g.case("outputs", [y, x, constant, y]), tmp_path)


def test_empty_tensors_pass_through(tmp_path):
    g = RandomGraph(9)
    x = g.fresh(np.float32, [4, 5])
    nothing = g.apply("SLICE", [x, g.integers([1, 0]), g.integers([0, 5])], g.like(x))
    nothing = g.apply("TANH", [nothing], g.like(x))
    joined = g.apply("CONCATENATION", [nothing, x], g.like(x), "Concatenation")
    check(g.case("empty", [joined, nothing]), tmp_path)


def test_input_shape_sets_the_batch_and_the_picture_size(tmp_path):
    content = model_path("derived_espcn_x3_int8").read_bytes()
    model = parse(content)
    model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].shape = [3, 17, 9, 1]
    for code in model.operatorCodes:
        code.version = 1
    sample = [np.random.default_rng(10).integers(-128, 128, [3, 17, 9, 1]).astype(np.int8)]
    case = Case("resized", content, [sample], run_reference(serialize(model), [sample]))
    case.check_in_process(tmp_path, options=["--input-shape", "0=3x17x9x1"])


def test_an_output_shape_given_at_run_time_must_be_the_compiled_one(tmp_path):
    path = model_path("seanet_transpose_conv0_int16x8")
    graph = parse(path.read_bytes()).subgraphs[0]
    np.save(tmp_path / "shape.npy", np.array([1, 2, 3, 4], np.int32))
    np.save(tmp_path / "x.npy", np.zeros(graph.tensors[graph.inputs[1]].shape, np.int16))
    result = npu("run", path, "-i", tmp_path / "shape.npy", "-i", tmp_path / "x.npy", status=1)
    assert "TRANSPOSE_CONV" in result.stderr


@pytest.mark.parametrize("index", [[0, 3], [-1, 3], [2, 0]])
def test_an_index_out_of_range_fails_the_run(index, tmp_path):
    builder = ModelBuilder()
    inputs = [builder.constant(np.ones([2, 3], np.float32)), builder.input(np.int32, [1, 2])]
    y = builder.operator("GATHER_ND", inputs, [builder.tensor(np.float32)])
    (tmp_path / "m.tflite").write_bytes(builder.build([y]))
    np.save(tmp_path / "i.npy", np.array([index], np.int32))
    message = npu("run", tmp_path / "m.tflite", "-i", tmp_path / "i.npy", status=1).stderr
    assert "GATHER_ND" in message
    assert "index" in message
