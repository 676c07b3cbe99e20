# SPDX-License-Identifier: MIT
"""Decides which nodes run on the NPU, and groups them into as few partitions as can be."""

import operator
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from executorch.exir.backend.compile_spec_schema import CompileSpec
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.backend.utils import tag_constant_data
from torch.export import ExportedProgram
from torch.fx import Node

from .. import Error, Graph, Status, _native
from .._arguments import Option, option_strings
from .._torch.aten import Builder, Unsupported, lower_node, name_of, refusal
from .._torch.aten.fx import spec_of
from ._backend import NpuBackend, constants_of
from ._conversions import PER_CHANNEL, PER_TENSOR

# The parts of a hardswish have no integer form, and those of a channels-last pool no mapping.
_WHOLE = torch.ops.aten.hardswish.default, torch.ops.aten.adaptive_avg_pool2d.default


@dataclass(frozen=True)
class NodePlacement:
    name: str
    operator: str
    reason: str  # why it is left to the CPU; empty if it runs on the NPU


def _refusal(node: Node, constants: Collection[str]) -> str | None:
    if name_of(node.target) != PER_CHANNEL:
        return refusal(node)
    # This rule reads its scales, whose values ExecuTorch does not show to a partitioner.
    b, values = Builder(), {}
    try:
        for source in node.all_input_nodes:
            spec = spec_of(source.meta.get("val"))
            known = source.name in constants and source is not node.args[0]
            ones = torch.ones((), dtype=spec.dtype).expand(spec.shape)
            values[source] = b.constant(ones) if known else b.input(spec)
        b.output(lower_node(b, node, values))
        b.draft.finish()
    except Unsupported as error:
        return str(error)
    return None


def _stages(calls: Sequence[Node], refused: Collection[Node], fixed: set[Node]) -> dict[Node, int]:
    """The partition of each node that runs on the NPU. `fixed` has the constant placeholders.

    The CPU and the NPU take turns, and each node runs in the first turn that has its inputs.
    """
    turn: dict[Node, int] = {}
    for node in calls:
        if node not in refused and fixed.issuperset(node.all_input_nodes):
            fixed.add(node)
            continue
        ready = max((turn.get(source, 0) for source in node.all_input_nodes), default=0)
        turn[node] = ready + (ready % 2 if node in refused else 1 - ready % 2)
    stages = {node: number for node, number in turn.items() if node not in refused}
    # Weights and dequantize nodes wait for their readers, or those could not work on integers.
    for node in reversed(calls):
        if node in fixed or (node in stages and name_of(node.target) == PER_TENSOR):
            readers = [user for user in node.users if user.op != "output"]
            if all(user in stages for user in readers) and (readers or node in fixed):
                stages[node] = min((stages[user] for user in readers), default=1)
    # The results of one call cannot be parted from it.
    for node in calls:
        if node.target is operator.getitem and node in fixed:
            stages.pop(node, None)
            if node.all_input_nodes[0] in stages:
                stages[node] = stages[node.all_input_nodes[0]]
    return stages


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
        return [op for op, nodes in found.items() if nodes and not any(map(refusal, nodes))], None

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        nodes, constants = exported_program.graph.nodes, constants_of(exported_program)
        calls = [node for node in nodes if node.op == "call_function"]
        reasons = {node: why for node in calls if (why := _refusal(node, constants))}
        stages = _stages(calls, reasons, {node for node in nodes if node.name in constants})
        self._report(
            [
                NodePlacement(
                    node.name,
                    name_of(node.target),
                    ""
                    if node in stages
                    else reasons.get(node, "the CPU needs its constant result"),
                )
                for node in calls
                if node.target is not operator.getitem
            ]
        )
        for node, stage in stages.items():
            node.meta["delegation_tag"] = f"npu{stage}"
        tag_constant_data(exported_program)
        tags = {f"npu{stage}": self._delegation for stage in sorted(set(stages.values()))}
        return PartitionResult(exported_program, tags)

    def _report(self, placement: list[NodePlacement]) -> None:
        self.placement += placement
        left = Counter((node.operator, node.reason) for node in placement if node.reason)
        lines = "".join(f"\n  {count} x {name}: {why}" for (name, why), count in left.items())
        if left and self._strict:
            raise Error(
                f"strict mode refuses to leave these to the CPU:{lines}", Status.UNSUPPORTED
            )
        if left:
            nothing = "the NPU takes nothing, and " if left.total() == len(placement) else ""
            warnings.warn(f"{nothing}these nodes are left to the CPU:{lines}", stacklevel=1)
