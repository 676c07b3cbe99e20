# SPDX-License-Identifier: MIT
"""Quantizes a .tflite file with Google's ai-edge-quantizer."""

import contextlib
import copy
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_quantizer import calibrator, qtyping, quantizer, recipe_manager
from ai_edge_quantizer.utils import qsv_utils

from .._tensors import Array
from ..compare._structure import Node
from ..compare._tflite_file import File, kind_of, parse, serialize

_ANY = qtyping.TFLOperationName.ALL_SUPPORTED
_SIGNATURE = "serving_default"


def _quietly() -> contextlib.AbstractContextManager[object]:
    """Each call of the quantizer draws a bar, and warns of how it has itself set up LiteRT."""
    return contextlib.redirect_stderr(io.StringIO())


def _with_plain_weights(file: File) -> schema.ModelT:
    """The quantizer takes only fp32 constants, and not what fp16 or sparse ones are turned into."""
    model = parse(file.content)
    graph = model.subgraphs[0]
    varying = {node.label for node in file.nodes}
    widening = [
        op
        for op, node in zip(graph.operators, file.all_nodes, strict=True)
        if node.kind in ("DEQUANTIZE", "DENSIFY") and node.label not in varying
    ]
    if not widening:
        return model
    alone = copy.copy(model)
    alone.subgraphs, alone.signatureDefs = [copy.copy(graph)], None
    alone.subgraphs[0].operators, alone.subgraphs[0].inputs = widening, []
    alone.subgraphs[0].outputs = [op.outputs[0] for op in widening]
    # LiteRT looks up each kind that a file lists, used or not.
    used = model.operatorCodes[widening[0].opcodeIndex]
    needed = {op.opcodeIndex for op in widening}
    alone.operatorCodes = [x if i in needed else used for i, x in enumerate(model.operatorCodes)]
    interpreter = Interpreter(
        model_content=serialize(alone),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    interpreter.invoke()
    for op in widening:
        values = interpreter.get_tensor(op.outputs[0])
        graph.tensors[op.outputs[0]].buffer = len(model.buffers)
        model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
    for op in widening:
        narrow = graph.tensors[op.inputs[0]]
        model.buffers[narrow.buffer].data = None
        graph.tensors[op.inputs[0]] = schema.TensorT([0], name=narrow.name)
    graph.operators = [op for op in graph.operators if op not in widening]
    return model


def _with_attachments(content: bytes, original: bytes) -> bytes:
    """A file may end in an archive of its labels."""
    if not zipfile.is_zipfile(io.BytesIO(original)):
        return content
    file = io.BytesIO(content)
    with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(file, "a") as new:
        for member in old.infolist():
            new.writestr(copy.copy(member), old.read(member))
    return file.getvalue()


class Quantizer:
    MIXES_16_BITS = True

    def __init__(self, path: Path) -> None:
        self._original = path.read_bytes()
        model = _with_plain_weights(File(self._original))
        graph = model.subgraphs[0]
        if any(each.subgraphIndex != 0 for each in model.signatureDefs or ()):
            raise ValueError(f"{path} has several signatures, and the samples fit only one")
        # The quantizer reads only the newer of the two fields.
        for code in model.operatorCodes:
            code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
        if not model.signatureDefs:
            ends = (
                [schema.TensorMapT(graph.tensors[i].name, i) for i in indices]
                for indices in (graph.inputs, graph.outputs)
            )
            model.signatureDefs = [schema.SignatureDefT(*ends, _SIGNATURE)]
        self.model = File(serialize(model))
        self._ranges = None

    def calibrate(self, samples: Iterable[Sequence[Array]]) -> None:
        model = parse(self.model.content)
        signature = model.signatureDefs[0]
        names = {each.tensorIndex: each.name.decode() for each in signature.inputs}
        recipe = recipe_manager.RecipeManager()
        recipe.add_static_config(".*", _ANY, 8, 8)
        # Its default, a moving average, would depend on the samples' order.
        with _quietly():
            observer = calibrator.Calibrator(
                self.model.content, num_threads=1, qsv_update_func=qsv_utils.min_max_update
            )
        for sample in samples:
            feeds = {names[i]: x for i, x in zip(model.subgraphs[0].inputs, sample, strict=True)}
            # It would hold all that it is given at once.
            with _quietly():
                observer.calibrate({signature.signatureKey.decode(): [feeds]}, recipe)
        self._ranges = observer.get_model_qsvs()

    def quantize(self, precision: str, raised: Mapping[Node, str]) -> bytes:
        tool = quantizer.Quantizer(self.model.content)
        scopes = {f"^{re.escape(node.outputs[0])};": each for node, each in raised.items()}
        for scope, each in {".*": precision, **scopes}.items():
            if each == "float":
                tool.update_quantization_recipe(scope, _ANY, algorithm_key="no_quantize")
            elif each == "weights":
                tool.add_weight_only_config(scope, _ANY, 8)
            else:
                tool.add_static_config(scope, _ANY, int(each.removeprefix("int")), 8)
        for end in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
            tool.update_quantization_recipe("", end, algorithm_key="no_quantize")
        with _quietly():
            result = tool.quantize(copy.deepcopy(self._ranges), enable_progress_report=False)
        model = parse(bytes(result.quantized_model))
        # The outputs keep their names, which the quantizer leaves with the integers behind them.
        graph = model.subgraphs[0]
        for op in graph.operators:
            if kind_of(model, op) == "DEQUANTIZE" and op.outputs[0] in graph.outputs:
                integers, real = graph.tensors[op.inputs[0]], graph.tensors[op.outputs[0]]
                integers.name, real.name = integers.name + b"_quantized", integers.name
        return _with_attachments(serialize(model), self._original)
