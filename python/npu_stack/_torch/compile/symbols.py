# SPDX-License-Identifier: MIT
"""The sizes that Dynamo leaves open, as SymPy expressions over symbols."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

import torch
from torch import fx
from torch.utils._sympy.printers import PythonPrinter

from ..aten.strides import is_channels_last

Size = Any  # an int, or an expression that is not constant
Sizes = tuple[Size, ...]
Bindings = dict[str, int]  # a value for each symbol, by its name

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def size_of(number: Any) -> Size:
    if not isinstance(number, _SYMBOLIC):
        return number
    expression = number.node.expr
    return int(expression) if expression.is_Integer else expression


def is_open(size: Size) -> bool:
    return not isinstance(size, int | float)


def is_number(node: fx.Node) -> bool:
    return isinstance(node.meta.get("val"), (*_SYMBOLIC, int, float))


def shape_of(example: torch.Tensor) -> Sizes:
    return tuple(map(size_of, example.shape))


def strides_of(example: torch.Tensor) -> Sizes:
    return tuple(map(size_of, example.stride()))


def tensors_of(node: fx.Node) -> list[torch.Tensor]:
    example = node.meta.get("val")
    several = example if isinstance(example, tuple | list) else [example]
    return [each for each in several if isinstance(each, torch.Tensor)]


def open_sizes(node: fx.Node) -> Iterator[Size]:
    """In the shapes of the node's results."""
    return (size for each in tensors_of(node) for size in shape_of(each) if is_open(size))


def names_in(size: Size) -> set[str]:
    return {symbol.name for symbol in size.free_symbols} if is_open(size) else set()


@functools.lru_cache(maxsize=4096)
def _code(size: Size) -> CodeType:
    return compile(PythonPrinter().doprint(size), "<size>", "eval")


def evaluate(size: Size, bindings: Bindings) -> Any:
    return eval(_code(size), {"math": math, "torch": torch}, bindings) if is_open(size) else size


def concrete(node: fx.Node, bindings: Bindings) -> Any:
    """The node's example with these values for the symbols: numbers, and meta tensors."""

    def convert(example: Any) -> Any:
        if isinstance(example, tuple | list):
            return [convert(each) for each in example]
        if not isinstance(example, torch.Tensor):
            return evaluate(size_of(example), bindings) if example is not None else None
        shape = [evaluate(size, bindings) for size in shape_of(example)]
        format = torch.contiguous_format
        if is_channels_last(example):
            format = torch.channels_last if example.dim() == 4 else torch.channels_last_3d
        return torch.empty(shape, dtype=example.dtype, device="meta", memory_format=format)

    return convert(node.meta.get("val"))


def examples(bindings: Bindings) -> Callable[[fx.Node], Any]:
    return functools.cache(lambda node: concrete(node, bindings))


def readers(placeholders: Sequence[fx.Node]) -> dict[str, Callable[[Sequence[Any]], int]]:
    """For each symbol that a call's arguments give, a function of those that finds its value."""

    def reader(index: int, dim: int | None) -> Callable[[Sequence[Any]], int]:
        return lambda args: int(args[index] if dim is None else args[index].shape[dim])

    found = {}
    for index, node in enumerate(placeholders):
        example = node.meta.get("val")
        places: list[tuple[int | None, Size]] = []
        if isinstance(example, torch.Tensor):
            places += enumerate(shape_of(example))
        elif isinstance(example, torch.SymInt):
            places.append((None, size_of(example)))
        for dim, size in places:
            if is_open(size) and size.is_Symbol:
                found[size.name] = reader(index, dim)
    return found
