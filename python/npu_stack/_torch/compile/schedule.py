# SPDX-License-Identifier: MIT
"""Runs an ATen graph as programs, with whatever the device refuses in between."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from ..._native import Affinity
from ..aten import Unsupported, name_of, refusal
from ..aten.fx import Examples, is_subgraph, stages_of
from ..aten.rules import positional
from ..eager import OPERATORS
from ..fallback import fall_back
from ..results import results_of
from . import draws, symbols
from .options import Options
from .segment import Segment, Values, is_write
from .symbols import Bindings

Step = Callable[[Values, Bindings], None]

_TRANSFERS = (operator.getitem, torch.ops.aten.copy_.default)


def _is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False))


def _is_on_numbers(node: fx.Node) -> bool:
    """Dynamo turns arithmetic on Python's floats into that on float64 tensors of the CPU."""
    tensors = [x for each in (node, *node.all_input_nodes) for x in symbols.tensors_of(each)]
    scalars = all(x.is_cpu and x.dim() == 0 for x in tensors)
    return scalars and any(x.dtype == torch.float64 for x in tensors)


def _value(node: fx.Node, values: Values, bindings: Bindings) -> Any:
    return values[node] if node in values else symbols.concrete(node, bindings)


def _eagerly(node: fx.Node, reason: str | None) -> Step:
    # With tensors on the NPU, the operator's own kernel reports a fallback.
    on_cpu = all(each.is_cpu for each in symbols.tensors_of(node))
    computes = not (_is_view(node) or node.target in _TRANSFERS or _is_on_numbers(node))
    reports = on_cpu and computes and bool(symbols.tensors_of(node))

    def step(values: Values, bindings: Bindings) -> None:
        if reason and reports:
            fall_back(name_of(node.target), reason)
        args, kwargs = fx.map_arg((node.args, node.kwargs), lambda n: _value(n, values, bindings))
        target: Any = node.target
        values[node] = target(*args, **kwargs)

    return step


def _drawing(node: fx.Node) -> Step:
    return lambda values, bindings: values.__setitem__(node, draws.draw(node, bindings))


def _as_one_job(nodes: list[fx.Node], segment: Segment) -> Step:
    def step(values: Values, bindings: Bindings) -> None:
        try:
            segment(values, bindings)
            return
        except Unsupported as error:
            reason = str(error)
        # The nodes were judged by the sizes and numbers of the first call.
        for node in nodes:
            _eagerly(node, reason)(values, bindings)

    return step


class Schedule:
    def __init__(self, module: fx.GraphModule, device: torch.device, options: Options) -> None:
        # Not on the class, since the wrapper around a backward graph copies only the object's.
        self._boxed_call = True
        self._module = module
        self._device = device
        self._options = options
        self._placeholders = module.graph.find_nodes(op="placeholder")
        self._outputs = module.graph.find_nodes(op="output")[0].args[0]
        self._readers: dict[str, Callable[[Sequence[Any]], int]] = {}
        self._steps: list[Step] | None = None

    def __call__(self, args: list[Any]) -> list[Any]:
        # Not before now, since Dynamo goes on learning about its symbols after it has called us.
        if self._steps is None:
            self._readers = symbols.readers(self._placeholders)
        bindings = {name: read(args) for name, read in self._readers.items()}
        if self._steps is None:
            self._steps = self._divide(bindings)
        values = dict(zip(self._placeholders, args, strict=True))
        for step in self._steps:
            step(values, bindings)
        return [_value(n, values, bindings) if isinstance(n, fx.Node) else n for n in self._outputs]

    def _divide(self, bindings: Bindings) -> list[Step]:
        graph = self._module.graph
        reasons = _refusals([node for node in graph.nodes if node.op == "call_function"], bindings)
        drawn = {n for n in reasons if draws.is_draw(n.target) and _are_known(n, bindings)}
        early = draws.leading(drawn, reasons)
        calls = {
            node: Affinity.CPU if why else Affinity.DEVICE
            for node, why in reasons.items()
            if node not in early
        }
        # PyTorch's kernels may draw random numbers, or write in place.
        stages = stages_of(calls, in_order=True)
        steps = [self._attribute(node) for node in graph.find_nodes(op="get_attr")]
        steps += map(_drawing, early)
        for stage, group in itertools.groupby(stages, stages.__getitem__):
            nodes = list(group)
            if stage % 2:
                steps += [_drawing(n) if n in drawn else _eagerly(n, reasons[n]) for n in nodes]
            else:
                steps += self._flush(nodes, drawn)
        return steps

    def _attribute(self, node: fx.Node) -> Step:
        value = operator.attrgetter(str(node.target))(self._module)
        return lambda values, _: values.__setitem__(node, value)

    def _flush(self, nodes: list[fx.Node], drawn: set[fx.Node]) -> list[Step]:
        """A view that outlives the program must share its base's memory, so PyTorch makes it."""
        inside = {*nodes, *drawn}
        views: list[fx.Node] = []
        outputs: list[fx.Node] = []
        for node in reversed(nodes):
            later = any(u not in inside and not symbols.is_number(u) for u in node.users)
            if later and _is_view(node):
                inside.remove(node)
                views.insert(0, node)
            elif later or is_write(node):
                outputs.insert(0, node)
        steps = [_eagerly(view, None) for view in views]
        if outputs:
            steps.insert(
                0, _as_one_job(nodes, Segment(nodes, outputs, self._device, self._options))
            )
        return steps


def _refusals(calls: list[fx.Node], bindings: Bindings) -> dict[fx.Node, str | None]:
    """For each call that must be run, why the device cannot do that, if so."""
    reasons: dict[fx.Node, str | None] = {}
    alike: dict[object, str | None] = {}
    for node in calls:
        if not _are_known(node, bindings):
            reasons[node] = "a size depends on data"
        elif symbols.is_number(node):
            continue
        elif node.target is operator.getitem:
            reasons[node] = reasons[node.all_input_nodes[0]]
        elif is_write(node):
            reasons[node] = None
        else:
            if (key := _signature(node)) not in alike:
                alike[key] = _refusal(node, bindings)
            reasons[node] = alike[key]
    return reasons


def _are_known(call: fx.Node, bindings: Bindings) -> bool:
    return all(_is_known(each, bindings) for each in (call, *call.all_input_nodes))


def _is_known(node: fx.Node, bindings: Bindings) -> bool:
    number = [symbols.size_of(node.meta["val"])] if symbols.is_number(node) else []
    sizes = (*number, *symbols.open_sizes(node))
    return all(symbols.names_in(size) <= bindings.keys() for size in sizes)


def _signature(node: fx.Node) -> object:
    """The same for two nodes that the device would judge alike, as a model's layers are."""

    def describe(of: fx.Node) -> object:
        tensors = [(symbols.shape_of(each), each.dtype) for each in symbols.tensors_of(of)]
        return of.name if is_subgraph(of) else tensors or symbols.size_of(of.meta.get("val"))

    used = [user.args[1] for user in node.users if user.target is operator.getitem]
    return repr((node.target, fx.map_arg((node.args, node.kwargs), describe), used))


def _refusal(node: fx.Node, bindings: Bindings) -> str | None:
    examples = symbols.examples(bindings)
    return refusal(node, examples) or _objection(node, examples)


def _objection(node: fx.Node, examples: Examples) -> str | None:
    """Tracing lets through much that the CPU rejects. Run eagerly, such a node raises its error."""
    if name_of(node.target) in OPERATORS:
        arguments = fx.map_arg((node.args, node.kwargs), examples)
        try:
            results_of(node.target, node.target, positional(node.target, *arguments))
        except Exception as error:
            return f"PyTorch objects to its arguments ({error})"
    return None
