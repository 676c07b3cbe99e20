# SPDX-License-Identifier: MIT
"""The main graph of an .onnx file."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from ._structure import Job, ModelFile, Node, Stored, tapped, variable_nodes

_JOBS = {
    kind: job
    for job, kinds in {
        Job.WEIGHS: "Conv ConvTranspose Gemm MatMul",
        Job.JOINS: "Concat",
        Job.MOVES: "DepthToSpace Flatten Gather Identity MaxPool Pad Reshape Resize Slice "
        "SpaceToDepth Split Squeeze Transpose Unsqueeze",
        Job.ADDS: "Add Sub Where",
        Job.CLIPS: "Clip Relu",
        Job.NORMALIZES: "LayerNormalization RMSNormalization Sqrt",
        Job.SOFTMAX: "Softmax",
        Job.CONVERTS: "DequantizeLinear QuantizeLinear",
    }.items()
    for kind in kinds.split()
}
_OF_QUANTIZED_KINDS = ("uantize", "QLinear", "Integer", "NBits", "QGemm", "QAttention")


class File(ModelFile):
    def __init__(self, source: Path | bytes) -> None:
        is_content = isinstance(source, bytes)
        model = onnx.load_from_string(source) if is_content else onnx.load(source, "protobuf")
        self.content = source if isinstance(source, bytes) else model.SerializeToString()
        graph = model.graph
        self._numbers = {
            each.name: numpy_helper.to_array(each).item()
            for each in graph.initializer
            if list(each.dims) in ([], [1])
        }
        weights = {each.name for each in graph.initializer}
        self.inputs = [each.name for each in graph.input if each.name not in weights]
        self.outputs = [each.name for each in graph.output]
        nodes = [
            Node(
                node.name or f"{node.op_type} #{index}",
                node.op_type,
                _JOBS.get(node.op_type, Job.OTHER),
                tuple(node.input),
                tuple(filter(None, node.output)),
            )
            for index, node in enumerate(graph.node)
        ]
        self.nodes = variable_nodes(nodes, self.inputs)
        self._operands = {node.label: node.inputs for node in nodes if node.job is Job.CONVERTS}
        self.is_quantized = any(part in node.kind for node in nodes for part in _OF_QUANTIZED_KINDS)

    def _in_steps(self, integers: str, conversion: Node) -> Stored | None:
        _, scale, zero_point = (*self._operands[conversion.label], "")[:3]
        if scale not in self._numbers:
            return None
        return Stored(integers, (self._numbers[scale], self._numbers.get(zero_point, 0)))

    def stored(self, name: str) -> Stored | None:
        """Asking for the floats beside quantized values would take a layer off the integers."""
        writer = self.writers.get(name)
        if writer is None and name not in self.inputs:
            return None
        if writer and writer.kind == "DequantizeLinear":
            return self._in_steps(writer.inputs[0], writer)
        for reader in self.readers[name]:
            if reader.kind == "QuantizeLinear":
                return self._in_steps(reader.outputs[0], reader)
        return Stored(name)

    def with_taps(self, shapes: dict[str, tuple[int, ...]]) -> bytes:
        model = onnx.load_from_string(self.content)
        graph, taps = model.graph, {}
        for name, shape in shapes.items():
            switch, value = f"{name}:on", f"{name}:in"
            graph.input.append(helper.make_tensor_value_info(switch, TensorProto.BOOL, ()))
            graph.input.append(helper.make_tensor_value_info(value, TensorProto.FLOAT, shape))
            taps[name] = helper.make_node("Where", [switch, value, name], [tapped(name)])
        nodes = [taps[name] for name in self.inputs if name in taps]
        for node in graph.node:
            node.input[:] = [tapped(name) if name in taps else name for name in node.input]
            nodes += [node, *(taps[name] for name in node.output if name in taps)]
        graph.ClearField("node")
        graph.node.extend(nodes)
        return bytes(model.SerializeToString())
