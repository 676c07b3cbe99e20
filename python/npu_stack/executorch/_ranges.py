# SPDX-License-Identifier: MIT
"""Partitions with dynamic shapes. Each is one program, padded to the sizes' upper bounds."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
import torch
from torch import fx

from .._torch.aten import Builder, Unsupported, require
from .._torch.aten.fx import is_subgraph, spec_of
from .._torch.compile import symbols
from .._torch.compile.bucket import Bucket
from .._torch.compile.padded import lower_padded
from .._torch.compile.symbols import Size, Sizes

# As in plugins/executorch/extents.cpp, which says how a table of sizes is laid out.
_CONSTANT, _READ = 0, 1
_OPERATIONS = {
    "Add": 2,
    "Mul": 3,
    "FloorDiv": 4,
    "CleanDiv": 4,
    "Mod": 5,
    "PythonMod": 5,
    "Min": 6,
    "Max": 7,
}


def _numbers(node: fx.Node) -> list[Any]:
    own = [node.meta["val"]] if symbols.is_number(node) else []
    return own + [size for each in symbols.tensors_of(node) for size in each.shape]


def sizes_of(node: fx.Node) -> Sizes:
    return tuple(map(symbols.size_of, _numbers(node)))


def is_dynamic(nodes: Iterable[fx.Node]) -> bool:
    return any(symbols.is_open(size) for node in nodes for size in sizes_of(node))


class Ranges:
    """Of the symbols that these nodes have in their sizes."""

    def __init__(self, nodes: Iterable[fx.Node]) -> None:
        self._ranges: dict[Any, Any] = {}
        for number in (each for node in nodes for each in _numbers(node)):
            for symbol in getattr(symbols.size_of(number), "free_symbols", ()):
                known = number.node.shape_env
                require(not known.is_unbacked_symint(symbol), "a size depends on data")
                self._ranges[symbol] = known.var_to_range[symbol]
                require(self._ranges[symbol].upper.is_Integer, "a size has no upper bound")
        self._bounds = {symbol.name: int(each.upper) for symbol, each in self._ranges.items()}

    def bucket(self) -> Bucket:
        return Bucket(Builder(), self._bounds, may_be_empty=True)

    def table(
        self, inputs: Sequence[fx.Node], outputs: Sequence[fx.Node], numbers: Sequence[Size]
    ) -> bytes:
        read = [size for node in inputs for size in sizes_of(node)]
        words = [len(inputs), len(outputs), len(numbers)]
        for node in (*inputs, *outputs):
            words.append(-1 if symbols.is_number(node) else len(sizes_of(node)))
            for size in sizes_of(node):
                words += [self._least(size), symbols.evaluate(size, self._bounds)]
                words += _expression(size, read)
        for size in numbers:
            words += _expression(size, read)
        return struct.pack(f"<{len(words) + 1}q", len(words), *words)

    def _least(self, size: Size) -> int:
        # Tracing takes every size for at least 2, and its graph serves for 0 and 1 too.
        lowest = {s: 0 if each.lower <= 2 else each.lower for s, each in self._ranges.items()}
        return max(int(size.subs(lowest)), 0) if symbols.is_open(size) else int(size)


def _expression(size: Size, read: Sequence[Size]) -> list[int]:
    steps = _postfix(size, read)
    return [len(steps) // 2, *steps]


def _postfix(size: Size, read: Sequence[Size]) -> list[int]:
    if not symbols.is_open(size) or size.is_Integer:
        return [_CONSTANT, int(size)]
    if size in read:
        return [_READ, read.index(size)]
    if size.is_Symbol:
        return _solved(size, read)
    if size.is_Pow and size.exp.is_Integer and size.exp > 0:
        parts, operation = [size.base] * int(size.exp), _OPERATIONS["Mul"]
    else:
        require(type(size).__name__ in _OPERATIONS, f"the runtime cannot work out the size {size}")
        parts, operation = size.args, _OPERATIONS[type(size).__name__]
    steps = _postfix(parts[0], read)
    for part in parts[1:]:
        steps += [*_postfix(part, read), operation, 0]
    return steps


def _solved(symbol: Size, read: Sequence[Size]) -> list[int]:
    """From an input's size that is a multiple of it, plus a constant."""
    for index, size in enumerate(read):
        offset, multiple = sympy.sympify(size).as_coeff_Add()
        factor, rest = multiple.as_coeff_Mul()
        if rest == symbol:
            less_offset = [_READ, index, _CONSTANT, -int(offset), _OPERATIONS["Add"], 0]
            return [*less_offset, _CONSTANT, int(factor), _OPERATIONS["FloorDiv"], 0]
    raise Unsupported(f"no input of the partition tells the size {symbol}")


def lower_ranged(
    bucket: Bucket, inputs: Sequence[fx.Node], calls: Sequence[fx.Node], values: dict[fx.Node, Any]
) -> None:
    """Adds the inputs and the calls to `values`. A size becomes an input only if it is read."""
    tensors = [node for node in inputs if not symbols.is_number(node)]
    for node in tensors:
        values[node] = bucket.b.input(spec_of(bucket.examples(node)), name=node.name)
    for node in tensors:
        values[node] = bucket.spread(values[node], sizes_of(node))
    for node in calls:
        if not symbols.is_number(node):
            for source in filter(symbols.is_number, node.all_input_nodes):
                values[source] = bucket.number(sizes_of(source)[0])
            values[node] = lower_padded(bucket, node, values)


def ranged_refusal(node: fx.Node) -> str | None:
    """Why a call that has dynamic shapes cannot run on the device, or None if it can."""
    try:
        bucket = Ranges([node, *node.all_input_nodes]).bucket()
        if symbols.is_number(node):
            require(isinstance(node.meta["val"], torch.SymInt | int), "it gives no integer")
            return None
        values: dict[fx.Node, Any] = {}
        lower_ranged(
            bucket, [n for n in node.all_input_nodes if not is_subgraph(n)], [node], values
        )
        for result in values[node] if isinstance(values[node], list) else [values[node]]:
            if result is not None:
                bucket.b.output(result)
        bucket.b.finish()
    except Unsupported as error:
        return str(error)
    return None
