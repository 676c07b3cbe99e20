# SPDX-License-Identifier: MIT
"""FX graphs of ATen operators with static shapes, whose nodes have `meta["val"]`."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from ... import _native
from .builder import Builder, Side, Spec, Unsupported, Value, require
from .rules import RULES, apply, name_of, positional
from .strides import is_channels_last

# A node's value is a `Value`, a list of those if it has several results, or a number.
Values = Mapping[fx.Node, Any]
# Gives a node's results with static shapes, in place of its `meta["val"]`.
Examples = Callable[[fx.Node], Any]
COND = torch.ops.higher_order.cond


def spec_of(example: object) -> Spec:
    if not isinstance(example, torch.Tensor):
        raise Unsupported("it works on something other than tensors")
    require(example.layout == torch.strided, f"a tensor has the layout {example.layout}")
    require(all(isinstance(n, int) for n in example.shape), "a shape is not static")
    return Spec(tuple(example.shape), example.dtype, is_channels_last(example))


def _own_example(node: fx.Node) -> Any:
    return node.meta.get("val")


def is_subgraph(node: fx.Node) -> bool:
    return node.op == "get_attr" and isinstance(_attribute(node), fx.GraphModule)


def _attribute(node: Any) -> Any:
    return operator.attrgetter(node.target)(node.graph.owning_module)


def _lower_cond(b: Builder, node: fx.Node, values: Values, examples: Examples) -> list[Value]:
    def side(subgraph: Any) -> Side:
        return lambda: lower_graph(b, _attribute(subgraph).graph, operands, examples)

    condition, operands = fx.map_arg((node.args[0], node.args[3]), values.__getitem__)
    yes, no = side(node.args[1]), side(node.args[2])
    for example in examples(node):
        spec_of(example)
    if not isinstance(condition, Value):
        return list(yes() if condition else no())
    return b.branch(b.cast(condition, torch.bool), yes, no)


def lower_node(b: Builder, node: fx.Node, values: Values, examples: Examples = _own_example) -> Any:
    """The value of a call, given those of the nodes that it reads."""
    if node.target is operator.getitem:
        source: Any = node.args[0]
        return values[source][node.args[1]]
    if node.target is COND:
        return _lower_cond(b, node, values, examples)
    name = name_of(node.target)
    require(name in RULES, "it has no mapping")
    example = examples(node)
    several = isinstance(example, tuple | list)
    arguments = positional(node.target, *fx.map_arg((node.args, node.kwargs), values.__getitem__))
    b.name = node.name
    specs = [spec_of(each) for each in (example if several else [example])]
    read: set[Any] = {u.args[1] for u in node.users if u.target is operator.getitem and u.users}
    results = apply(b, name, arguments, specs, set(range(len(specs))) - read)
    for index in read:
        require(results[index], f"its result {index} is needed")
    return results if several else results[0]


def lower_graph(
    b: Builder, graph: fx.Graph, placeholders: Sequence[Any], examples: Examples = _own_example
) -> list[Any]:
    """The values of a graph's outputs."""
    values = dict(zip(graph.find_nodes(op="placeholder"), placeholders, strict=True))
    for node in graph.nodes:
        if node.op == "get_attr" and not is_subgraph(node):
            values[node] = b.constant(_attribute(node))
        elif node.op == "call_function" and isinstance(examples(node), int | float):
            values[node] = examples(node)
        elif node.op == "call_function":
            try:
                values[node] = lower_node(b, node, values, examples)
            except Unsupported as error:
                raise Unsupported(f"{name_of(node.target)} '{node.name}': {error}") from None
    outputs = graph.find_nodes(op="output")[0].args[0]
    return list(fx.map_arg(outputs, values.__getitem__))


def refusal(node: fx.Node, examples: Examples = _own_example) -> str | None:
    """Why a call cannot run on the device, or None if it can."""
    if node.op != "call_function":
        return "it is not a call"
    if node.target is operator.getitem:
        return refusal(node.all_input_nodes[0], examples)
    b = Builder()
    try:
        require(node.target is COND or name_of(node.target) in RULES, "it has no mapping")
        values = {
            source: value if isinstance(value, int | float) else b.input(spec_of(value))
            for source in node.all_input_nodes
            if not is_subgraph(source)
            for value in [examples(source)]
        }
        results = lower_node(b, node, values, examples)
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
