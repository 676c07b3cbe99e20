# SPDX-License-Identifier: MIT
"""The ahead-of-time half of the backend, which compiles one partition."""

import struct

import torch
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.compile_spec_schema import CompileSpec
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Graph, Node

from .. import Role
from .._arguments import parse_options
from .._torch.aten import Builder, Value, lower_graph
from .._torch.aten.fx import spec_of
from .._torch.compile.symbols import is_number
from ._ranges import Ranges, is_dynamic, lower_ranged, sizes_of


def _header(version: int) -> bytes:
    """plugins/executorch/delegate.cpp reads this, and says what a change of it takes."""
    return struct.pack("<4sI", b"NPUD", version)


def constants_of(program: ExportedProgram) -> dict[str, torch.Tensor]:
    """The values of the placeholders that never change, by name."""
    signature = program.graph_signature
    changed = {*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()}
    values = {**program.state_dict, **program.constants}
    return {
        spec.arg.name: values[spec.target]
        for spec in signature.input_specs
        if spec.kind in (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)
        and spec.target not in changed
    }


def _strides(node: Node) -> tuple[int, ...] | None:
    """A channels-last tensor stays so in the device's memory, and the CPU copies it whole."""
    example = node.meta["val"]
    last = example.is_contiguous(memory_format=torch.channels_last)
    return example.stride() if last and not example.is_contiguous() else None


def _input(b: Builder, node: Node) -> Value:
    """The runtime checks its shape, so it is not declared in the order of its memory."""
    spec = spec_of(node.meta["val"])
    return b.tensor(spec.shape, spec.dtype, Role.INPUT, name=node.name, strides=_strides(node))


def _static(graph: Graph, constants: dict[str, torch.Tensor]) -> tuple[bytes, Builder]:
    b = Builder()
    placeholders = [
        b.constant(constants[node.name]) if node.name in constants else _input(b, node)
        for node in graph.find_nodes(op="placeholder")
    ]
    results = lower_graph(b, graph, placeholders)
    for node, result in zip(graph.output_node().args[0], results, strict=True):
        b.output(result, _strides(node), node.name)
    return _header(1), b


def _ranged(graph: Graph, constants: dict[str, torch.Tensor]) -> tuple[bytes, Builder]:
    ranges, placeholders = Ranges(graph.nodes), graph.find_nodes(op="placeholder")
    bucket = ranges.bucket()
    values = {n: bucket.b.constant(constants[n.name]) for n in placeholders if n.name in constants}
    inputs, outputs = [n for n in placeholders if n not in values], graph.output_node().args[0]
    lower_ranged(bucket, inputs, [n for n in graph.nodes if n.op == "call_function"], values)
    for node in outputs:
        if not is_number(node):
            bucket.b.output(bucket.gather(values[node], sizes_of(node)), name=node.name)
    return _header(2) + ranges.table(inputs, outputs, list(bucket.numbers)), bucket.b


# Stored programs name their backend by the name of this class.
class NpuBackend(BackendDetails):  # type: ignore[misc]
    @staticmethod
    def preprocess(
        edge_program: ExportedProgram, compile_specs: list[CompileSpec]
    ) -> PreprocessResult:
        graph, constants = edge_program.graph, constants_of(edge_program)
        header, b = (_ranged if is_dynamic(graph.nodes) else _static)(graph, constants)
        options = parse_options(f"{spec.key}={spec.value.decode()}" for spec in compile_specs)
        return PreprocessResult(header + b.finish().compile(None, **options).to_bytes())
