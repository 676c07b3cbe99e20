# SPDX-License-Identifier: MIT
"""Operators that fold along dimensions."""

import math
from collections.abc import Sequence

import torch

from .builder import Builder, Operand, Value, with_item
from .draft import Spec
from .rules import promoted, rule

Dims = Sequence[int] | int | None


def folded(x: Value, dims: object) -> list[int]:
    """The dimensions that an argument names. No list, or an empty one, names all."""
    if isinstance(dims, int):
        dims = [dims]
    if not isinstance(dims, Sequence) or not dims or x.rank == 0:
        return list(range(x.rank))
    return [d % x.rank for d in dims]


def _accumulation(names: str, kind: str, of_nothing: float) -> None:
    @rule(names)
    def lower(b: Builder, out: Spec, x: Value, dims: object, *_: object) -> Value:
        if x.size == 0:
            return b.full(out, of_nothing)
        return b.reduce(kind, promoted(b, b.cast(x, out.dtype), out.dtype), folded(x, dims))


_accumulation("sum sum.dim_IntList", "sum", 0)
_accumulation("mean mean.dim", "mean", math.nan)
_accumulation("prod prod.dim_int", "product", 1)


def _quantifier(name: str, kind: str) -> None:
    @rule(f"{name} {name}.dim {name}.dims")
    def lower(b: Builder, out: Spec, x: Value, dims: Dims = None, *_: object) -> Value:
        if x.size == 0:
            return b.full(out, name == "all")
        none = isinstance(dims, Sequence) and not dims
        return b.reduce(kind, b.cast(x, torch.bool), [] if none else folded(x, dims))


_quantifier("any", "reduce_max")
_quantifier("all", "reduce_min")


def _position(b: Builder, kind: str, x: Value, dim: int) -> Value:
    axis = x.order.index(dim % x.rank)
    spec = Spec(x.tensor.shape[:axis] + x.tensor.shape[axis + 1 :], torch.int64)
    found = Value.of(b.draft.node(kind, [x.tensor], spec, axis=axis))
    return Value(b.reshape(found, with_item(x.tensor.shape, axis, 1)).tensor, x.order)


def _extreme(name: str) -> None:
    """In PyTorch a NaN beats every number, while the device passes over it."""

    @rule(f"{name} a{name}")
    def value(b: Builder, out: Spec, x: Value, dims: Dims = None, *_: object) -> Value:
        result = b.reduce(f"reduce_{name}", x, folded(x, dims))
        if not x.dtype.is_floating_point:
            return result
        spoilt = b.reduce("reduce_max", b.test("not_equal", x, x), folded(x, dims))
        return b.select(spoilt, math.nan, result)

    @rule(f"arg{name}")
    def position(b: Builder, out: Spec, x: Value, dim: int | None, *_: object) -> Value:
        if dim is None or x.rank == 0:
            x, dim = b.reshape(x, [x.size]), 0
        result = _position(b, f"arg_{name}", x, dim)
        if not x.dtype.is_floating_point:
            return result
        nan = b.test("not_equal", x, x)
        return b.select(
            b.reduce("reduce_max", nan, [dim]), _position(b, "arg_max", nan, dim), result
        )

    @rule(f"{name}.dim")
    def both(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> list[Value]:
        return [value(b, out, x, dim), position(b, out, x, dim)]


_extreme("max")
_extreme("min")


@rule("var.correction")
def var(b: Builder, out: Spec, x: Value, dims: Dims, less: Operand | None, *_: object) -> Value:
    if x.size == 0:
        return b.full(out, math.nan)
    axes = folded(x, dims)
    squares = b.reduce("sum", b.map("squared_difference", x, b.reduce("mean", x, axes)), axes)
    correction = promoted(b, 1 if less is None else less, out.dtype)
    freedom = b.map("sub", math.prod(x.shape[d] for d in axes), correction, min=0.0)
    return b.map("div", squares, freedom)


@rule("std.correction")
def std(b: Builder, out: Spec, x: Value, dims: Dims, less: Operand | None, *_: object) -> Value:
    return b.map("sqrt", var(b, out, x, dims, less))


@rule("cumsum")
def cumsum(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
    """Each round adds the sums that lie twice as far back."""
    x = promoted(b, b.cast(x, out.dtype), out.dtype)
    count, none = x.shape[dim] if x.rank else 1, (0,) * x.rank
    for distance in (1 << n for n in range((count - 1).bit_length())):
        earlier = b.slice(x, dim, 0, count - distance)
        x = b.map("add", x, b.pad(earlier, with_item(none, dim, distance), none))
    return x
