# SPDX-License-Identifier: MIT
"""The first subgraph of a .tflite file."""

from collections import Counter
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from ._structure import Job, ModelFile, Node, Stored, tapped, variable_nodes

_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_JOBS = {
    kind: job
    for job, kinds in {
        Job.WEIGHS: "BATCH_MATMUL CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV",
        Job.JOINS: "CONCATENATION PACK",
        Job.MOVES: "DEPTH_TO_SPACE EXPAND_DIMS GATHER MAX_POOL_2D PAD RESHAPE SLICE SPLIT SPLIT_V "
        "RESIZE_NEAREST_NEIGHBOR SPACE_TO_DEPTH SQUEEZE STRIDED_SLICE TRANSPOSE UNPACK",
        Job.ADDS: "ADD SELECT SELECT_V2 SUB",
        Job.CLIPS: "RELU RELU6",
        Job.NORMALIZES: "RSQRT SQRT",
        Job.SOFTMAX: "SOFTMAX",
        Job.CONVERTS: "DEQUANTIZE QUANTIZE",
    }.items()
    for kind in kinds.split()
}


def parse(content: bytes) -> schema.ModelT:
    """With its weights, even if the file has those after its tables."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers or ():
        if buffer.offset > 1:
            buffer.data = content[buffer.offset : buffer.offset + buffer.size]
            buffer.offset = buffer.size = 0
    return model


def serialize(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def kind_of(model: schema.ModelT, op: schema.OperatorT) -> str:
    code = model.operatorCodes[op.opcodeIndex]
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    return str(code.customCode.decode(errors="replace") if code.customCode else _KINDS.get(number))


def _steps_of(tensor: schema.TensorT) -> list[tuple[float, int]]:
    q = tensor.quantization
    if q is None or q.scale is None or tensor.type == schema.TensorType.FLOAT32:
        return []
    zero_point = 0 if q.zeroPoint is None or not len(q.zeroPoint) else int(q.zeroPoint[0])
    return [(float(scale), zero_point) for scale in q.scale if scale]


class File(ModelFile):
    def __init__(self, source: Path | bytes) -> None:
        self.content = source if isinstance(source, bytes) else source.read_bytes()
        model = parse(self.content)
        self.graph = graph = model.subgraphs[0]
        given = [(tensor.name or b"").decode(errors="replace") for tensor in graph.tensors]
        uses = Counter(given)
        # Tensors are asked for by name, and a file need not give them distinct ones.
        self.names = names = [
            name if name and uses[name] == 1 and "\ufffd" not in name else f"{name}#{index}"
            for index, name in enumerate(given)
        ]
        self.is_renamed = names != given
        if self.is_renamed:
            for tensor, name in zip(graph.tensors, names, strict=True):
                tensor.name = name
            self.content = serialize(model)
        self._tensors = dict(zip(names, graph.tensors, strict=True))
        self.inputs = [names[i] for i in graph.inputs]
        self.outputs = [names[i] for i in graph.outputs]
        self.is_quantized = any(
            _steps_of(tensor) or (tensor.quantization and tensor.quantization.details)
            for tensor in graph.tensors
        )
        self.all_nodes = []
        for index, op in enumerate(graph.operators or ()):
            kind = kind_of(model, op)
            inputs, outputs = (
                tuple(names[i] for i in (() if ends is None else ends) if i >= 0)
                for ends in (op.inputs, op.outputs)
            )
            job = _JOBS.get(kind, Job.OTHER)
            self.all_nodes.append(Node(f"{kind} #{index}", kind, job, inputs, outputs))
        self.nodes = variable_nodes(self.all_nodes, self.inputs)

    def stored(self, name: str) -> Stored | None:
        tensor = self._tensors.get(name)
        if tensor is None or tensor.type != schema.TensorType.FLOAT32:
            steps = _steps_of(tensor) if tensor else []
            return Stored(name, steps[0]) if len(steps) == 1 else None
        # The integers behind a float output, or after a float input.
        beside = self.readers[name] if name in self.inputs else [self.writers.get(name)]
        for node in beside:
            if node and node.job is Job.CONVERTS:
                return self.stored((node.outputs if name in self.inputs else node.inputs)[0])
        return Stored(name)

    def with_taps(self, shapes: dict[str, tuple[int, ...]]) -> bytes:
        model = parse(self.content)
        graph, types = model.subgraphs[0], schema.TensorType
        select = schema.BuiltinOperator.SELECT_V2
        model.operatorCodes.append(schema.OperatorCodeT(select, builtinCode=select))
        model.signatureDefs = None

        def add(name: str, type: int, shape: tuple[int, ...]) -> int:
            graph.tensors.append(schema.TensorT(list(shape), type, name=name))
            return len(graph.tensors) - 1

        inputs, taps = list(graph.inputs), {}
        for name, shape in shapes.items():
            inputs += [add(f"{name}:on", types.BOOL, ()), add(f"{name}:in", types.FLOAT32, shape)]
            index, result = self.names.index(name), add(tapped(name), types.FLOAT32, shape)
            code = len(model.operatorCodes) - 1
            taps[index] = schema.OperatorT(code, [*inputs[-2:], index], [result])
        operators = [taps[i] for i in graph.inputs if i in taps]
        for op in graph.operators:
            if op.inputs is not None:
                op.inputs = [taps[i].outputs[0] if i in taps else i for i in op.inputs]
            written = () if op.outputs is None else op.outputs
            operators += [op, *(taps[i] for i in written if i in taps)]
        graph.inputs, graph.operators = inputs, operators
        return serialize(model)
