# SPDX-License-Identifier: MIT
"""Quantizes an .onnx file with ONNX Runtime's quantizer, to the QDQ form."""

import copy
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, version_converter
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

from .._tensors import Array
from ..compare._onnx_file import File
from ..compare._structure import Job, Node

# Those that the device has integer forms of. Any other would only lose precision.
_ON_INTEGERS = """Add AveragePool Clip Concat Conv ConvTranspose Flatten Gelu Gemm GlobalAveragePool
    LeakyRelu MatMul MaxPool Mul ReduceMean Relu Reshape Resize Sigmoid Slice Split Squeeze Sub Tanh
    Transpose Unsqueeze""".split()  # noqa: SIM905
_OPSET_FOR_CHANNELS = 13
_OPSET_FOR_16_BITS = 21
_SAMPLES_AT_ONCE = 32


def _at_least(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    own = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    if own >= opset:
        return model
    converted = version_converter.convert_version(model, opset)
    least = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
    converted.ir_version = max(converted.ir_version, least)
    return converted


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With its constants computed, and its batch norms in the weights."""
    weights = {each.name for each in model.graph.initializer}
    fed = [each for each in model.graph.input if each.name not in weights]
    model.graph.ClearField("input")
    model.graph.input.extend(fed)
    with tempfile.TemporaryDirectory(prefix="npu-quantize-") as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/model.onnx"
        options.log_severity_level = 3
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    used = {node.domain for node in folded.graph.node} | {""}
    opsets = [each for each in folded.opset_import if each.domain in used]
    folded.ClearField("opset_import")
    folded.opset_import.extend(opsets)
    return folded


def _with_flat_biases(model: onnx.ModelProto) -> onnx.ModelProto:
    """The quantizer takes a Gemm's bias for a list, with a value for each channel."""
    graph = model.graph
    weights = {each.name: each for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "Gemm" and len(node.input) > 2 and set(node.input[1:]) <= set(weights):
            matrix, bias = weights[node.input[1]], numpy_helper.to_array(weights[node.input[2]])
            channels = matrix.dims[_channel_axis(node, 2)]
            if bias.shape != (channels,) and bias.shape[:-1] in ((), (1,)):
                node.input[2] = f"{node.output[0]}_bias"
                row = np.broadcast_to(bias.ravel(), channels)
                graph.initializer.append(numpy_helper.from_array(row, node.input[2]))
    # Folding drops those that were replaced.
    return _folded(model) if len(graph.initializer) > len(weights) else model


class _Reader:
    def __init__(self, feeds: Iterable[Mapping[str, Array]]) -> None:
        self._feeds: Iterator[Mapping[str, Array]] = iter(feeds)

    def get_next(self) -> Mapping[str, Array] | None:
        return next(self._feeds, None)


class Quantizer:
    # The device computes ONNX's 16-bit layers in floats, so they would save nothing.
    MIXES_16_BITS = False

    def __init__(self, path: Path) -> None:
        model = _folded(_at_least(onnx.load(path, "protobuf"), _OPSET_FOR_CHANNELS))
        model = _with_flat_biases(model)
        # The quantizer knows nodes by their names, which a file need not keep apart.
        taken = {""}
        for index, node in enumerate(model.graph.node):
            node.name = f"{node.name or node.op_type}#{index}" if node.name in taken else node.name
            taken.add(node.name)
        self.model = File(onnx.shape_inference.infer_shapes(model).SerializeToString())
        self._ranges = None

    def calibrate(self, samples: Iterable[Sequence[Array]]) -> None:
        with tempfile.TemporaryDirectory(prefix="npu-quantize-") as folder:
            path = Path(folder, "model.onnx")
            path.write_bytes(self.model.content)
            observer = quantization.create_calibrator(path, _ON_INTEGERS, f"{folder}/observed.onnx")
        feeds = (dict(zip(self.model.inputs, sample, strict=True)) for sample in samples)
        # It keeps figures of each sample until its reader ends.
        for first in feeds:
            rest = itertools.islice(feeds, _SAMPLES_AT_ONCE - 1)
            observer.collect_data(_Reader(itertools.chain([first], rest)))
        self._ranges = observer.compute_data()

    def quantize(self, precision: str, raised: Mapping[Node, str]) -> bytes:
        model = onnx.load_from_string(self.model.content)
        is_wide, has_activations = precision == "int16", precision != "weights"
        tool = quantization.QDQQuantizer(
            _at_least(model, _OPSET_FOR_16_BITS) if is_wide else model,
            per_channel=True,
            reduce_range=False,
            weight_qType=QuantType.QInt8,
            activation_qType=QuantType.QInt16 if is_wide else QuantType.QInt8,
            tensors_range=copy.deepcopy(self._ranges),
            nodes_to_quantize=[],
            nodes_to_exclude=[node.label for node in raised],
            op_types_to_quantize=_ON_INTEGERS if has_activations else [],
            extra_options={"MatMulConstBOnly": False},
        )
        if not has_activations:
            kept = {node.label for node in self.model.nodes if node.job is Job.WEIGHS}
            kept -= {node.label for node in raised}
            weights = {each.name: len(each.dims) for each in model.graph.initializer}
            for node in model.graph.node:
                if node.name in kept and weights.get(node.input[1], 0) > 1:
                    tool.quantize_weight_tensor_per_channel(
                        node.input[1], _channel_axis(node, weights[node.input[1]])
                    )
        tool.quantize_model()
        tool.model.topological_sort()
        tool.model.model.graph.ClearField("value_info")
        return bytes(tool.model.model.SerializeToString())


def _channel_axis(node: onnx.NodeProto, rank: int) -> int:
    is_transposed = any(each.name == "transB" and each.i for each in node.attribute)
    return {"Conv": 0, "ConvTranspose": 1, "Gemm": int(not is_transposed)}.get(
        node.op_type, rank - 1
    )
