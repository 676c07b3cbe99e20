# SPDX-License-Identifier: MIT
"""ONNX Runtime's CPU kernels, with no optimisation of the graph."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from .._tensors import Array


def _compared_tensors(graph: onnx.GraphProto) -> list[str]:
    """Not the floats beside a quantized tensor, in which one step would count as a difference."""
    readers = defaultdict(set)
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)
    outputs = {output.name for output in graph.output}
    return [
        name
        for node in graph.node
        for name in node.output
        if name
        and node.op_type != "Constant"
        and (name in outputs or node.op_type != "DequantizeLinear")
        and (name in outputs or readers[name] - {"QuantizeLinear"})
    ]


class Reference:
    title = f"ONNX Runtime {onnxruntime.__version__}, ORT_DISABLE_ALL"
    tolerated_steps = 1

    def __init__(self, path: Path) -> None:
        self.source = path
        model = onnx.load(path, format="protobuf", load_external_data=False)
        self._names = _compared_tensors(model.graph)
        declared = {output.name for output in model.graph.output}
        model.graph.output.extend(
            onnx.ValueInfoProto(name=name) for name in self._names if name not in declared
        )
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(path.absolute().parent)
        )
        try:
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its own have no other base
            raise ValueError(f"ONNX Runtime refuses the model: {error}") from error
        # A sequence or an optional value never reaches the device.
        tensors = {each.name for each in self._session.get_outputs() if each.type[:7] == "tensor("}
        self._names = [name for name in self._names if name in tensors]

    def run(self, inputs: Sequence[Array]) -> dict[str, Array]:
        names = [each.name for each in self._session.get_inputs()]
        try:
            results = self._session.run(self._names, dict(zip(names, inputs, strict=True)))
        except Exception as error:
            raise ValueError(f"ONNX Runtime cannot run the model: {error}") from error
        return dict(zip(self._names, map(np.asarray, results), strict=True))
