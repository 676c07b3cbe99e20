# SPDX-License-Identifier: MIT
"""Decides which nodes run on the NPU, and groups them into as few partitions as can be."""

import operator
import warnings
from dataclasses import dataclass

import torch
from executorch.exir.backend.compile_spec_schema import CompileSpec
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.backend.utils import tag_constant_data
from torch.export import ExportedProgram
from torch.fx import Node

from .. import Graph, _native
from .._arguments import Option, option_strings
from .._native import Affinity
from .._torch.aten import name_of, refusal
from .._torch.aten.fx import is_subgraph, stages_of
from ._backend import NpuBackend, constants_of
from ._conversions import PER_TENSOR
from ._ranges import is_dynamic, ranged_refusal

# The parts of a hardswish have no integer form, and those of a channels-last pool no mapping.
# A recurrent layer would be unrolled.
_WHOLE = (
    torch.ops.aten.hardswish.default,
    torch.ops.aten.adaptive_avg_pool2d.default,
    *(getattr(torch.ops.aten, name).input for name in ("gru", "lstm", "rnn_relu", "rnn_tanh")),
)


@dataclass(frozen=True)
class NodePlacement:
    name: str
    operator: str
    reason: str  # why it is left to the CPU; empty if it runs on the NPU


def _refusal(node: Node) -> str | None:
    call = node.all_input_nodes[0] if node.target is operator.getitem else node
    return ranged_refusal(call) if is_dynamic([call, *call.all_input_nodes]) else refusal(call)


def _affinity(node: Node, refusal: str | None) -> Affinity:
    if refusal:
        return Affinity.CPU
    return Affinity.OPERAND if name_of(node.target) == PER_TENSOR else Affinity.DEVICE


class NpuPartitioner(Partitioner):  # type: ignore[misc]
    """Delegates whatever the NPU can run, and warns of the rest.

    With `strict`, or NPU_STRICT, a node that is left to the CPU is an error. `options` are the
    compiler's, such as `sram="256K"`. `placement` lists the nodes that have been decided.
    """

    def __init__(self, *, strict: bool = False, **options: Option) -> None:
        super().__init__()
        if "fp16_outputs" in options:
            raise ValueError("fp16_outputs would change types that ExecuTorch has fixed")
        Graph().compile(None, **options)  # finds a bad option before the long steps
        pairs = (text.split("=", 1) for text in option_strings(options))
        specs = [CompileSpec(key, value.encode()) for key, value in pairs]
        self._delegation = DelegationSpec(NpuBackend.__name__, specs)
        self._strict = strict or _native.strict()
        self.placement: list[NodePlacement] = []

    def ops_to_not_decompose(self, ep: ExportedProgram) -> tuple[list[object], None]:
        found = {op: ep.graph.find_nodes(op="call_function", target=op) for op in _WHOLE}
        return [op for op, nodes in found.items() if nodes and not any(map(_refusal, nodes))], None

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        calls = [node for node in exported_program.graph.nodes if node.op == "call_function"]
        reasons = {node: _refusal(node) for node in calls}
        affinities = {node: _affinity(node, reasons[node]) for node in calls}
        tags, placement = {}, []
        for node, stage in stages_of(affinities, constants_of(exported_program)).items():
            reason = (reasons[node] or "the CPU needs its constant result") if stage % 2 else ""
            if not reason:
                for each in (node, *filter(is_subgraph, node.all_input_nodes)):
                    each.meta["delegation_tag"] = f"npu{stage}"
                tags[stage] = self._delegation
            if node.target is not operator.getitem:
                placement.append(NodePlacement(node.name, name_of(node.target), reason))
        self._report(placement)
        tag_constant_data(exported_program)
        return PartitionResult(exported_program, {f"npu{n}": tags[n] for n in sorted(tags)})

    def _report(self, placement: list[NodePlacement]) -> None:
        self.placement += placement
        left = _native.Fallbacks()
        for node in placement:
            if node.reason:
                left.add(node.operator, node.reason)
        if self._strict:
            left.forbid()
        if lines := left.lines():
            nothing = "the NPU takes nothing, and " if all(n.reason for n in placement) else ""
            warnings.warn(f"{nothing}these nodes are left to the CPU:{lines}", stacklevel=1)
