# SPDX-License-Identifier: MIT
"""Published models and every mapped operator, through the delegate."""

import re
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from delegation import assert_all_match, check_case, delegated, invoke, old_python, on_the_cpu
from public_models import MOBILEDET, MOBILENET_V1, YAMNET, model_path, public_case, yamnet_samples
from random_layers import LAYERS
from random_models import OPERATORS, random_graph, single_operator
from reference import as_pairs, interpreter, random_sample, run_reference
from tflite_builder import ModelBuilder, operator_name, parse, serialize

from npu_stack import litert


@pytest.mark.parametrize(
    "name",
    [
        MOBILENET_V1,
        "mobilenet_v2_1.0_224_quant",
        MOBILEDET,
        "derived_resnet8_int16x8",
        "keras_lstm_mnist_ptq",
        "mediapipe_face_detection_short_range_fp16",
        "mediapipe_selfie_segmentation_fp16",
    ],
)
def test_a_published_model_is_one_partition_and_matches(name, strict):
    macs = litert.counters(strict).macs
    check_case(public_case(name), strict)
    assert litert.counters(strict).macs > macs


def test_the_delegate_comes_before_xnnpack(strict):
    case = public_case(MOBILENET_V1)
    jobs = litert.counters(strict).jobs
    model = delegated(case.content, strict, OpResolverType.AUTO)
    assert_all_match(invoke(model, case.samples[0]), case.expected[0], case.name)
    assert litert.counters(strict).jobs == jobs + 1


@pytest.mark.parametrize("resolver", ["BUILTIN_WITHOUT_DEFAULT_DELEGATES", "AUTO"])
def test_yamnet_is_one_partition(resolver, strict):
    content, samples = model_path(YAMNET).read_bytes(), yamnet_samples()
    model = delegated(content, strict, OpResolverType[resolver])
    jobs = litert.counters(strict).jobs
    for sample, expected in zip(samples, run_reference(content, samples), strict=True):
        assert_all_match(invoke(model, sample), expected, YAMNET)
    assert litert.counters(strict).jobs == jobs + len(samples)


def test_complex_tensors_cross_between_the_npu_and_the_cpu(verbose, capfd):
    b = ModelBuilder()
    x = b.input("f", (3, 1, 16))
    spectrum = b.operator("RFFT2D", [x, b.integers([1, 16])], [b.tensor("F", (3, 1, 9))])
    square = b.operator("MUL", [spectrum, spectrum], [b.tensor("F", (3, 1, 9))], "Mul")
    content = b.build([spectrum, b.operator("IMAG", [square], [b.tensor("f", (3, 1, 9))])])
    model = delegated(content, verbose)
    ((name, reason),) = re.findall(r"operator \d+ (\w+) .*: CPU: (.*)", capfd.readouterr().err)
    assert (name, reason) == ("MUL", "it is not supported with complex64 tensors")

    reference = interpreter(content)
    for rows in (3, 5):
        sample = [np.random.default_rng(rows).standard_normal((rows, 1, 16), "f")]
        for each in (model, reference):
            each.resize_tensor_input(x.index, sample[0].shape)
            each.allocate_tensors()
        ours, theirs = invoke(model, sample), invoke(reference, sample)
        assert ours[0].dtype == np.complex64
        assert_all_match([*map(as_pairs, ours)], [*map(as_pairs, theirs)], "complex")
    assert litert.counters(verbose).jobs == 4


def test_lstm_state_lasts_until_litert_resets_it(strict):
    content = model_path("keras_lstm_mnist_ptq").read_bytes()
    sample = [values // 16 for values in random_sample(content, seed=1)]
    ours, reference = delegated(content, strict), interpreter(content)
    results = []
    for reset in (False, False, True):
        if reset:
            ours.reset_all_variables()
            reference.reset_all_variables()
        results.append(invoke(ours, sample)[0].tolist())
        assert results[-1] == invoke(reference, sample)[0].tolist()
    assert results[0] == results[2] != results[1]


OLD_RUNTIME = """
import sys, numpy, npu_stack
from tflite_runtime.interpreter import Interpreter
delegate = npu_stack.litert.delegate()
model = Interpreter(sys.argv[1], experimental_delegates=[delegate])
model.allocate_tensors()
values, index = numpy.load("input.npy"), model.get_input_details()[0]["index"]
model.resize_tensor_input(index, values.shape)
model.allocate_tensors()
model.set_tensor(index, values)
model.invoke()
numpy.savez("outputs.npz", *(model.get_tensor(o["index"]) for o in model.get_output_details()))
print(npu_stack.litert.counters(delegate).jobs)
"""


def run_in_old_runtime(path, values, folder, jobs):
    np.save(folder / "input.npy", values)
    command = [old_python(), "-c", OLD_RUNTIME, path]
    assert int(subprocess.check_output(command, cwd=folder)) == jobs
    return list(np.load(folder / "outputs.npz").values())


@pytest.mark.parametrize("name", [MOBILEDET, "keras_lstm_mnist_ptq", "derived_resnet8_int16x8"])
def test_tflite_runtime_gets_the_same_results(name, tmp_path):
    case = public_case(name)
    results = run_in_old_runtime(model_path(name), case.samples[0][0], tmp_path, jobs=1)
    assert_all_match(results, case.expected[0], name)


def test_tflite_runtime_resizes_a_model_that_is_partly_on_the_cpu(tmp_path):
    b = ModelBuilder()
    x = b.input("float32", (1, 4))
    y = on_the_cpu(b, x)
    (tmp_path / "model.tflite").write_bytes(
        b.build([b.operator("NEG", [y], [b.tensor("float32", (1, 4))])])
    )
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    (result,) = run_in_old_runtime("model.tflite", values, tmp_path, jobs=1)
    np.testing.assert_array_equal(result, -values)


def with_converters_versions(content):
    """The converter marks each use of quantized_bias_type with a version, and the builder not."""
    model = parse(content)
    for op in model.subgraphs[0].operators:
        if getattr(op.builtinOptions, "quantizedBiasType", 0) == schema.TensorType.INT32:
            versions = {"CONV_2D": 8, "FULLY_CONNECTED": 11, "TRANSPOSE_CONV": 5}
            model.operatorCodes[op.opcodeIndex].version = versions[operator_name(model, op)]
    return serialize(model)


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_an_operators_options_reach_the_importer(name, strict):
    for dtype in OPERATORS[name][1].split():
        for number in range(6 if name in LAYERS else 2):
            case = single_operator(name, dtype, number)
            check_case(case, strict, with_converters_versions(case.content))


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_matches(seed, strict):
    case = random_graph(seed)
    check_case(case, strict, with_converters_versions(case.content))
