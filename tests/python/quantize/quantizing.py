# SPDX-License-Identifier: MIT
"""The command as a user runs it, the frameworks' own results, and small models in both formats."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx_support import on_cpu
from reference import run_reference
from tflite_builder import ModelBuilder

import npu_stack

NPU = Path(os.environ["NPU_BUILD"]) / "bin/npu"
FORMATS = ("tflite", "onnx")
WIDTH = 32


def execute(*words, python=sys.executable):
    variables = os.environ | {"NPU_PYTHON": str(python)}
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, env=variables)


def quantize(model, data, output, *flags):
    """Gives the report."""
    done = execute(NPU, "quantize", model, "--calibration", data, "-o", output, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def in_the_framework(path, samples):
    """The outputs for each sample, which is the only input."""
    if path.suffix == ".tflite":
        return run_reference(path.read_bytes(), [[x] for x in samples])
    name = onnx.load(path).graph.input[0].name
    return [on_cpu(path, {name: x}) for x in samples]


def on_the_device(path, samples):
    device = npu_stack.Device("sim")
    model = npu_stack.Model(path, device)
    results = [model(x) for x in samples]
    assert device.counters().jobs == len(samples)
    return results


def decibels(expected, actual):
    expected, actual = np.float64(expected), np.float64(actual)
    return 10 * np.log10(np.sum(expected**2) / np.sum((actual - expected) ** 2))


def samples_in(path, count=64, seed=1):
    samples = np.random.default_rng(seed).standard_normal((count, 1, WIDTH), np.float32)
    np.save(path, samples)
    return samples


def seeded_weights(count, fragile=None):
    """A fragile layer has one channel far larger than the rest, which the next layer undoes."""
    random = np.random.default_rng(0)
    weights = [random.standard_normal((WIDTH, WIDTH), np.float32) / 4 for _ in range(count)]
    if fragile is not None:
        # With a negative sum, ReLU would mostly silence it.
        weights[fragile][0] *= 300 * np.sign(weights[fragile][0].sum())
        weights[fragile + 1][:, 0] /= 300
    return weights


def write_chain(path, weights, names=None, joined=False):
    """Dense layers, with ReLU between them. If `joined`, the output is the last layer's result
    times 500, as boxes in pixels are, beside its sigmoid, as scores are."""
    names = names or [f"layer{i}" for i in range(len(weights))]
    build = _tflite_chain if path.suffix == ".tflite" else _onnx_chain
    path.write_bytes(build(weights, names, joined))
    return path


def _tflite_chain(weights, names, joined):
    b = ModelBuilder()
    x = b.input("float32", (1, WIDTH), name="x")
    for matrix, name in zip(weights, names, strict=True):
        operands = [x, b.constant(matrix), b.constant(np.zeros(WIDTH, np.float32))]
        x = b.tensor("float32", (1, WIDTH), name=name)
        relu = int(name != names[-1])
        b.operator("FULLY_CONNECTED", operands, [x], "FullyConnected", fusedActivationFunction=relu)
    if joined:
        boxes, scores = (b.tensor("float32", (1, WIDTH)) for _ in range(2))
        b.operator("MUL", [x, b.constant(np.float32([500]))], [boxes], "Mul")
        b.operator("LOGISTIC", [x], [scores])
        x = b.tensor("float32", (1, 2 * WIDTH), name="joined")
        b.operator("CONCATENATION", [boxes, scores], [x], "Concatenation", axis=1)
    return b.build([x])


def _onnx_chain(weights, names, joined):
    nodes, constants = [], {"factor": np.float32([500])} if joined else {}
    for i, (x, y) in enumerate(itertools.pairwise(["x", *names])):
        constants[f"w{i}"] = weights[i]
        product = y if y == names[-1] else f"product{i}"
        nodes.append(helper.make_node("Gemm", [x, f"w{i}"], [product], transB=1))
        if product != y:
            nodes.append(helper.make_node("Relu", [product], [y]))
    if joined:
        nodes.append(helper.make_node("Mul", [y, "factor"], ["boxes"]))
        nodes.append(helper.make_node("Sigmoid", [y], ["scores"]))
        nodes.append(helper.make_node("Concat", ["boxes", "scores"], ["joined"], axis=1))
    return onnx_file(nodes, constants, (1, WIDTH), (1, WIDTH * (1 + joined)))


def onnx_file(nodes, constants, input_shape, output_shape):
    """From "x" to the last node's result."""
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, output_shape)],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
