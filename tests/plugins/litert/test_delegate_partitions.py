# SPDX-License-Identifier: MIT
"""Models that are split between the NPU and the CPU, and inputs that change their shape."""

import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from delegation import assert_all_match, delegated, invoke, on_the_cpu, partition_count
from public_models import model_path
from reference import REFERENCE, interpreter, random_array
from stateful_models import Builder
from tflite_builder import ModelBuilder

from npu_stack import litert

RNG = np.random.default_rng(0)


def floats(*shape):
    return random_array(RNG, "float32", shape)


def apply(b, name, inputs, shape, options=None, dtype="float32", **fields):
    return b.operator(name, inputs, [b.tensor(dtype, shape)], options, **fields)


def check(content, delegate, samples, jobs_per_run):
    ours, reference = delegated(content, delegate), interpreter(content)
    for sample in samples:
        assert_all_match(invoke(ours, sample), invoke(reference, sample), "the model")
    assert litert.counters(delegate).jobs == jobs_per_run * len(samples)
    return ours


def left_on_the_cpu(capfd):
    return re.findall(r"operator \d+ (\w+) .*: CPU: ", capfd.readouterr().err)


def test_there_may_be_more_partitions_than_the_device_has_queues(verbose, capfd):
    b = ModelBuilder()
    x = first = b.input("float32", (2, 3))
    for _ in range(20):
        x = on_the_cpu(b, apply(b, "SUB", [first, x], x.shape, "Sub"))
        x = apply(b, "TANH", [x], x.shape)
    ours = check(b.build([x]), verbose, [[floats(2, 3)], [floats(4, 3)]], 21)
    assert partition_count(ours) == 21
    assert left_on_the_cpu(capfd) == ["FAKE_QUANT"] * 20


def test_a_model_with_nothing_for_the_npu_runs_on_the_cpu(verbose):
    b = ModelBuilder()
    check(b.build([on_the_cpu(b, b.input("float32", (5,)))]), verbose, [[floats(5)]], 0)


def test_work_that_is_left_on_the_cpu_is_announced_once_by_default(capfd):
    b = ModelBuilder()
    x = b.input("float32", (7,))
    whole = b.build([x := apply(b, "TANH", [x], x.shape)])
    check(whole, litert.delegate(), [[floats(7)]], 1)
    assert "npu:" not in capfd.readouterr().err
    for _ in range(16):
        x = on_the_cpu(b, x)
    for _ in range(2):
        check(b.build([x]), litert.delegate(), [[floats(7)]], 1)
    (line,) = re.findall("npu: .*", capfd.readouterr().err)
    assert "16 of 17 operators run on the CPU, such as FAKE_QUANT" in line


def test_resized_inputs_are_compiled_for_once_each(verbose, capfd):
    content = model_path("mlperf_tiny_ic_resnet8_int8").read_bytes()
    samples = [[random_array(RNG, "int8", (batch, 32, 32, 3))] for batch in (1, 3, 1, 2, 3)]
    check(content, verbose, samples, 1)
    # The first program had weights of its own, and went when those came to be shared.
    assert re.findall(r"compiled for \[(\d+),", capfd.readouterr().err) == ["1", "3", "1", "2"]


def test_a_convolution_is_taken_though_the_files_free_dimensions_are_too_small(strict):
    b = ModelBuilder()
    x = b.input("float32", (1, 1, 1, 2))
    b.graph.tensors[x.index].shapeSignature = [1, -1, -1, 2]
    inputs = [x, b.constant(floats(3, 5, 5, 2)), b.constant(floats(3))]
    y = apply(b, "CONV_2D", inputs, (1, 1, 1, 3), "Conv2D", padding=1, strideW=1, strideH=1)
    content, sample = b.build([y]), [floats(1, 9, 7, 2)]
    ours = Interpreter(model_content=content, experimental_delegates=[strict])
    reference = Interpreter(model_content=content, experimental_op_resolver_type=REFERENCE)
    assert_all_match(invoke(ours, sample), invoke(reference, sample), "the convolution")


@pytest.mark.parametrize("split", [False, True])
def test_a_computed_shape_stays_on_the_npu_unless_it_crosses_partitions(split, verbose, capfd):
    b = ModelBuilder()
    x = b.input("float32", (2, 3))
    shape = apply(b, "SHAPE", [x], (2,), "Shape", "int32", outType=schema.TensorType.INT32)
    flat = apply(b, "RESHAPE", [x, b.integers([-1])], (6,))
    back = apply(b, "RESHAPE", [on_the_cpu(b, flat) if split else flat, shape], (2, 3))
    y = apply(b, "MUL", [back, x], (2, 3), "Mul")
    check(b.build([y]), verbose, [[floats(2, 3)], [floats(5, 4)]], 1 + split)
    assert left_on_the_cpu(capfd) == (["FAKE_QUANT", "RESHAPE"] if split else [])


@pytest.mark.parametrize("splits", [False, True])
def test_a_partition_follows_shapes_that_depend_on_the_data(splits, verbose):
    b = ModelBuilder()
    x = b.input("float32", (8,))
    positive = apply(b, "GREATER", [x, b.constant(np.float32(0))], (8,), dtype="bool")
    places = apply(b, "WHERE", [positive], (1, 1), dtype="int64")
    picked = apply(b, "GATHER_ND", [x, places], (1,))
    picked = on_the_cpu(b, picked) if splits else picked
    ours = delegated(b.build([apply(b, "NEG", [picked], (1,))]), verbose)
    for count in (3, 8, 0, 1, 2, 5, 3):
        values = np.arange(8, dtype=np.float32) + count - 7
        assert invoke(ours, [values])[0].tolist() == (-values[values > 0]).tolist()
    assert litert.counters(verbose).jobs == (14 if splits else 7)


def test_half_precision_weights_stay_constants_in_a_later_partition(verbose, capfd):
    b = ModelBuilder()
    x = b.input("float32", (1, 16))
    weights = [
        apply(b, "DEQUANTIZE", [b.constant(floats(*shape).astype(np.float16))], shape)
        for shape in ((64, 16), (2, 64))
    ]
    y = apply(b, "FULLY_CONNECTED", [on_the_cpu(b, x), weights[0], None], (1, 64), "FullyConnected")
    z = apply(b, "ADD", [y, weights[1]], (2, 64), "Add")
    content = b.build([z, weights[1]])
    ours, sample = delegated(content, verbose), [floats(1, 16)]
    assert_all_match(invoke(ours, sample), invoke(interpreter(content), sample), "the model")
    assert "compiled for [1, 16] in" in capfd.readouterr().err


def test_a_transposed_convolution_to_a_shape_given_at_run_time_stays_on_the_cpu(verbose, capfd):
    b = ModelBuilder()
    inputs = [
        b.input("int32", (4,)),
        b.constant(floats(2, 3, 3, 1)),
        b.input("float32", (1, 4, 4, 1)),
    ]
    y = apply(b, "TRANSPOSE_CONV", inputs, (1, 8, 8, 2), "TransposeConv", strideW=2, strideH=2)
    samples = [[np.int32([1, size, size, 2]), floats(1, 4, 4, 1)] for size in (8, 7)]
    check(b.build([apply(b, "ABS", [y], y.shape)]), verbose, samples, 1)
    assert left_on_the_cpu(capfd) == ["TRANSPOSE_CONV"]


def test_a_loop_is_one_job(verbose):
    b = ModelBuilder()
    x = b.input("float32", (1,))
    y = apply(b, "WHILE", [x], (1,), "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    b.graph.outputs = [y.index]
    for name, operand, dtype in (("LESS", 100, "bool"), ("MUL", 3, "float32")):
        b.graph = schema.SubGraphT()
        b.graph.tensors, b.graph.operators, b.graph.inputs = [], [], []
        b.model.subgraphs.append(b.graph)
        inputs = [b.input("float32", (1,)), b.constant(np.float32([operand]))]
        content = b.build([apply(b, name, inputs, (1,), name.capitalize(), dtype)])
    assert invoke(delegated(content, verbose), [np.float32([2])])[0] == 2 * 3**4
    assert litert.counters(verbose).jobs == 1


def test_the_body_of_a_loop_that_stays_on_the_cpu_runs_on_the_npu(verbose):
    b = Builder()

    def body(x):
        return [b.like("MUL", [on_the_cpu(b, x), b.constant(np.float32([3]))], "Mul")]

    def goes_on(x):
        return [b.like("LESS", [x, b.constant(np.float32([100]))], dtype=bool)]

    content = b.build(b.repeat([b.input("f", (1,))], goes_on, body))
    assert invoke(delegated(content, verbose), [np.float32([2])])[0] == 2 * 3**4
    assert litert.counters(verbose).jobs == 5 + 4
