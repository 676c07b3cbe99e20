# SPDX-License-Identifier: MIT
"""What the tests of the npu command share."""

import json
import os
import subprocess
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NPU_BUILD"])
NPU = BUILD / "bin/npu"
MOBILENET = Path(os.environ["NPU_TEFLON"]) / "mobilenet_v1_1.0_224_quant.tflite"
LABELS = MOBILENET.with_name("labels_mobilenet_quant_v1_224.txt")
PICTURE = Path(os.environ["NPU_DEMO_PICTURE"])
PATIENCE = 600

needs_mobilenet = pytest.mark.skipif(
    not (MOBILENET.exists() and PICTURE.exists()), reason="./dev test fetches MobileNet"
)


def execute(program, *arguments, **variables):
    environment = os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": ""} | variables
    command = [program, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment, timeout=PATIENCE
    )


def npu(*arguments, **variables):
    """What a command that has to succeed prints."""
    result = execute(NPU, *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def npu_json(*arguments, **variables):
    return json.loads(npu(*arguments, "--json", **variables))


def assert_refused(result, *words, status=1):
    """The command failed with one line on stderr that has each of the words."""
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("npu: ")
    assert result.stderr.count("\n") == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def run_on(model, path, *options):
    """The first output for one input file."""
    folder = model.parent / "outputs"
    assert npu_json("run", model, "-i", path, "--output", folder, *options)["counters"]["jobs"] == 1
    return np.load(folder / "output_0.npy")


def write_model(path, dtype, shape, *, scale=None, zero_point=0, count=1, operator="RESHAPE"):
    """A .tflite file with `count` inputs, each of which the operator takes to an output."""
    graph = schema.SubGraphT()
    graph.tensors, graph.operators = [], []
    graph.inputs, graph.outputs = list(range(count)), list(range(count, 2 * count))
    for index in range(2 * count):
        tensor = schema.TensorT()
        tensor.name = f"in{index}" if index < count else f"out{index - count}"
        tensor.shape = list(shape)
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if scale:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero_point]
        graph.tensors.append(tensor)
    for index in range(count):
        node = schema.OperatorT()
        node.inputs, node.outputs = [index], [count + index]
        if operator == "RESHAPE":
            node.builtinOptionsType = schema.BuiltinOptions.ReshapeOptions
            node.builtinOptions = schema.ReshapeOptionsT()
            node.builtinOptions.newShape = list(shape)
        graph.operators.append(node)
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, operator)
    model = schema.ModelT()
    model.version, model.subgraphs = 3, [graph]
    model.operatorCodes, model.buffers = [code], [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


def save(path, array):
    np.save(path, array)
    return path


def mobilenet_reference():
    """The demo picture as Pillow resizes it, and LiteRT's scores for that."""
    pixels = np.asarray(Image.open(PICTURE).resize((224, 224), Image.Resampling.BILINEAR))
    reference = Interpreter(
        str(MOBILENET), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    reference.allocate_tensors()
    reference.set_tensor(reference.get_input_details()[0]["index"], pixels[None])
    reference.invoke()
    return pixels, reference.get_tensor(reference.get_output_details()[0]["index"])
