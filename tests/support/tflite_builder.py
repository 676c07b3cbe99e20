# SPDX-License-Identifier: MIT
"""Writes small .tflite models with the schema bindings of LiteRT's own wheel."""

from dataclasses import dataclass

import flatbuffers
import flatbuffers.flexbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def type_code(dtype):
    """NumPy's `object` stands for a resource."""
    return getattr(schema.TensorType, np.dtype(dtype).name.upper().replace("OBJECT", "RESOURCE"))


@dataclass
class Tensor:
    index: int
    dtype: np.dtype
    shape: tuple
    scale: object = None  # a number, or one for each channel
    zero_point: int = 0

    @property
    def rank(self):
        return len(self.shape)


class ModelBuilder:
    def __init__(self):
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.subgraphs = []
        self.model.buffers = [schema.BufferT()]
        self.model.operatorCodes = []
        self._open_graph()

    def _open_graph(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model.subgraphs.append(self.graph)

    def subgraph(self, function, *likes):
        """Gives its number. `function` takes inputs like these, and returns the outputs."""
        outer, number = self.graph, len(self.model.subgraphs)
        self._open_graph()
        inputs = [self.input(x.dtype, x.shape, x.scale, x.zero_point) for x in likes]
        self.graph.outputs = [tensor.index for tensor in function(*inputs)]
        self.graph = outer
        return number

    def signature(self, name, subgraph):
        """Its inputs are called x0, x1 and so on, and its outputs y0 and so on."""
        graph = self.model.subgraphs[subgraph]
        inputs, outputs = (
            [schema.TensorMapT(f"{letter}{i}", index) for i, index in enumerate(indices)]
            for letter, indices in (("x", graph.inputs), ("y", graph.outputs))
        )
        added = schema.SignatureDefT(inputs, outputs, name, subgraph)
        self.model.signatureDefs = [*(self.model.signatureDefs or ()), added]

    def tensor(self, dtype, shape=(), scale=None, zero_point=0, *, axis=0, name=None, state=False):
        stored = schema.TensorT()
        stored.name = name or f"t{len(self.graph.tensors)}"
        stored.shape = [int(extent) for extent in shape]
        stored.type = type_code(dtype)
        stored.isVariable = state
        if scale is not None:
            stored.quantization = schema.QuantizationParametersT()
            stored.quantization.scale = np.atleast_1d(scale).astype(np.float32)
            stored.quantization.zeroPoint = np.full(np.size(scale), zero_point, np.int64)
            stored.quantization.quantizedDimension = axis
        self.graph.tensors.append(stored)
        index = len(self.graph.tensors) - 1
        return Tensor(index, np.dtype(dtype), tuple(stored.shape), scale, zero_point)

    def input(self, *args, **kwargs):
        tensor = self.tensor(*args, **kwargs)
        self.graph.inputs.append(tensor.index)
        return tensor

    def constant(self, values, scale=None, zero_point=0, **kwargs):
        values = np.asarray(values)
        tensor = self.tensor(values.dtype, values.shape, scale, zero_point, **kwargs)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self.graph.tensors[tensor.index].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return tensor

    def integers(self, values):
        return self.constant(np.array(values, np.int32))

    def operator(self, name, inputs, outputs, options=None, /, *, intermediates=(), **fields):
        """`options` names a table, less "Options". `fields` are its fields, or custom options."""
        code = schema.OperatorCodeT()
        op = schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = {"BROADCAST_TO": 2}.get(name, 1)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode = name
            op.customOptions = list(flatbuffers.flexbuffers.Dumps(fields))
        elif options:
            table = getattr(schema, options + "OptionsT")(**fields)
            if number := getattr(schema.BuiltinOptions2, options + "Options", None):
                op.builtinOptions2Type, op.builtinOptions2 = number, table
            else:
                op.builtinOptionsType = getattr(schema.BuiltinOptions, options + "Options")
                op.builtinOptions = table
        op.opcodeIndex = len(self.model.operatorCodes)
        op.inputs = [-1 if tensor is None else tensor.index for tensor in inputs]
        op.outputs = [tensor.index for tensor in outputs]
        op.intermediates = [tensor.index for tensor in intermediates]
        self.model.operatorCodes.append(code)
        self.graph.operators.append(op)
        return outputs[0] if outputs else None

    def build(self, outputs):
        self.graph.outputs = [tensor.index for tensor in outputs]
        return serialize(self.model)


def serialize(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def parse(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


def operator_name(model, op):
    code = model.operatorCodes[op.opcodeIndex]
    if code.customCode:
        return code.customCode.decode()
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    return next(name for name, value in vars(schema.BuiltinOperator).items() if value == number)
