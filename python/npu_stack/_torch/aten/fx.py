# SPDX-License-Identifier: MIT
"""FX graphs of ATen operators with static shapes, whose nodes have `meta["val"]`."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from ... import _native
from .builder import Builder, Spec, Unsupported, Value, require
from .rules import RULES, apply, name_of, positional
from .strides import is_channels_last

# A node's value is a `Value`, a list of those if it has several results, or a number.
Values = Mapping[fx.Node, Any]


def spec_of(example: object) -> Spec:
    if not isinstance(example, torch.Tensor):
        raise Unsupported("it works on something other than tensors")
    require(example.layout == torch.strided, f"a tensor has the layout {example.layout}")
    require(all(isinstance(n, int) for n in example.shape), "a shape is not static")
    return Spec(tuple(example.shape), example.dtype, is_channels_last(example))


def lower_node(b: Builder, node: fx.Node, values: Values, example: Any = None) -> Any:
    """The value of a call, given those of the nodes that it reads.

    `example` has the shapes and types of the results, in place of the node's own.
    """
    if node.target is operator.getitem:
        source: Any = node.args[0]
        return values[source][node.args[1]]
    name = name_of(node.target)
    require(name in RULES, "it has no mapping")
    example = node.meta.get("val") if example is None else example
    several = isinstance(example, tuple | list)
    arguments = positional(node.target, *fx.map_arg((node.args, node.kwargs), values.__getitem__))
    b.name = node.name
    specs = [spec_of(each) for each in (example if several else [example])]
    read: set[Any] = {u.args[1] for u in node.users if u.target is operator.getitem and u.users}
    results = apply(b, name, arguments, specs, set(range(len(specs))) - read)
    for index in read:
        require(results[index], f"its result {index} is needed")
    return results if several else results[0]


def lower_graph(b: Builder, graph: fx.Graph, placeholders: Sequence[Any]) -> list[Any]:
    """The values of a graph's outputs."""
    values = dict(zip(graph.find_nodes(op="placeholder"), placeholders, strict=True))
    for node in graph.nodes:
        if node.op == "get_attr":
            values[node] = b.constant(operator.attrgetter(node.target)(graph.owning_module))
        elif node.op == "call_function":
            try:
                values[node] = lower_node(b, node, values)
            except Unsupported as error:
                raise Unsupported(f"{name_of(node.target)} '{node.name}': {error}") from None
    outputs = graph.find_nodes(op="output")[0].args[0]
    return list(fx.map_arg(outputs, values.__getitem__))


def refusal(node: fx.Node, examples: Values | None = None) -> str | None:
    """Why a call cannot run on the device, or None if it can.

    `examples` stand in for the `meta["val"]` of any nodes.
    """

    def example(of: fx.Node) -> Any:
        return examples[of] if examples and of in examples else of.meta.get("val")

    if node.op != "call_function":
        return "it is not a call"
    if node.target is operator.getitem:
        return refusal(node.all_input_nodes[0], examples)
    b = Builder()
    try:
        require(name_of(node.target) in RULES, "it has no mapping")
        values = {
            source: value if isinstance(value, int | float) else b.input(spec_of(value))
            for source in node.all_input_nodes
            for value in [example(source)]
        }
        results = lower_node(b, node, values, example(node))
        for result in [results] if isinstance(results, Value) else results:
            if result is not None:
                b.output(result)
        b.finish()
    except Unsupported as error:
        return str(error)
    return None


def stages_of(
    calls: Mapping[fx.Node, _native.Affinity],
    constants: Collection[str] = (),
    *,
    in_order: bool = False,
) -> dict[fx.Node, int]:
    """Even stages run on the device, and odd ones on the CPU. `constants` names placeholders."""
    nodes: list[_native.Node] = []
    places: dict[fx.Node, int] = {}
    for call, affinity in calls.items():
        # The results of one call cannot be parted from it.
        if call.target is operator.getitem:
            places[call] = places[call.all_input_nodes[0]]
            continue
        places[call], reads = len(nodes), call.all_input_nodes
        sources = [places[each] for each in reads if each in places]
        varies = in_order or any(
            each not in places and each.name not in constants for each in reads
        )
        results = [call, *(user for user in call.users if user.target is operator.getitem)]
        gives_output = any(user.op == "output" for each in results for user in each.users)
        is_barrier = in_order and affinity is _native.Affinity.CPU
        nodes.append(_native.Node(sources, affinity, varies, gives_output, is_barrier))
    stages = _native.stages_of(nodes)
    return {call: stages[place] for call, place in places.items()}
