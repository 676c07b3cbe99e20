# SPDX-License-Identifier: MIT
"""LiteRT's reference kernels, with which the NPU's integer results agree byte for byte."""

import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from .._tensors import Array
from ._tflite_file import File


def _as_pairs(array: Array) -> Array:
    """The NPU has a complex number as a last axis of 2."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


class Reference:
    tolerated_steps = 0

    def __init__(self, path: Path) -> None:
        file = File(path)
        self._content, self._names = file.content, file.names
        self.source: Path | bytes = file.content if file.is_renamed else path
        self._computed = [int(i) for op in file.graph.operators or () for i in op.outputs]
        self.title = ""
        self._interpreter = self._prepared()

    def _prepared(self) -> Interpreter:
        """The reference resolver lacks a few operators, and some versions of others."""
        for resolver in (
            OpResolverType.BUILTIN_REF,
            OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        ):
            self.title = f"LiteRT {importlib.metadata.version('ai-edge-litert')}, {resolver.name}"
            try:
                return Interpreter(
                    model_content=self._content,
                    experimental_op_resolver_type=resolver,
                    experimental_preserve_all_tensors=True,
                )
            except ValueError as error:
                refusal = error
        raise ValueError(f"LiteRT refuses the model: {refusal}")

    def run(self, inputs: Sequence[Array]) -> dict[str, Array]:
        interpreter = self._interpreter
        details = interpreter.get_input_details()
        indices = [each["index"] for each in details]
        inputs = [
            np.ascontiguousarray(array).view(np.complex64)[..., 0]
            if each["dtype"] == np.complex64
            else array
            for each, array in zip(details, inputs, strict=True)
        ]
        for index, array in zip(indices, inputs, strict=True):
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()
        for index, array in zip(indices, inputs, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return {self._names[i]: _as_pairs(interpreter.get_tensor(i)) for i in self._computed}
