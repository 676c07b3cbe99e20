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


def position_of(b: Builder, kind: str, x: Value, dim: int) -> Value:
    axis = x.order.index(dim % x.rank)
    spec = Spec(x.tensor.shape[:axis] + x.tensor.shape[axis + 1 :], torch.int64)
    found = Value.of(b.draft.node(kind, [x.tensor], spec, axis=axis, nan="propagate"))
    return Value(b.reshape(found, with_item(x.tensor.shape, axis, 1)).tensor, x.order)


def _extreme(name: str) -> None:
    @rule(f"{name} a{name}")
    def value(b: Builder, out: Spec, x: Value, dims: Dims = None, *_: object) -> Value:
        return b.reduce(f"reduce_{name}", x, folded(x, dims), nan="propagate")

    @rule(f"arg{name}")
    def position(b: Builder, out: Spec, x: Value, dim: int | None, *_: object) -> Value:
        if dim is None or x.rank == 0:
            x, dim = b.reshape(x, [x.size]), 0
        return position_of(b, f"arg_{name}", x, dim)

    @rule(f"{name}.dim")
    def both(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> list[Value]:
        return [value(b, out, x, dim), position(b, out, x, dim)]


_extreme("max")
_extreme("min")


def _variance(b: Builder, x: Value, dims: Dims, less: Operand | None) -> tuple[Value, Value]:
    """That of x times a power of two, and that power, which keeps the squares within fp32."""
    axes = folded(x, dims)
    largest = b.reduce("reduce_max", b.map("abs", x), axes)
    unit = b.select(b.test("less", largest, 2.0**-20), 2.0**64, 1.0)
    unit = b.select(b.test("less", 2.0**40, largest), 2.0**-80, unit)
    x = b.map("mul", x, unit)
    # The second mean is the rounding error of the first, which may be large beside the spread.
    centred = b.map("sub", x, b.reduce("mean", x, axes))
    squares = b.map("squared_difference", centred, b.reduce("mean", centred, axes))
    correction = promoted(b, 1 if less is None else less, torch.float32)
    freedom = b.map("sub", math.prod(x.shape[d] for d in axes), correction, min=0.0)
    return b.map("div", b.reduce("sum", squares, axes), freedom), unit


@rule("var.correction")
def var(b: Builder, out: Spec, x: Value, dims: Dims, less: Operand | None, *_: object) -> Value:
    if x.size == 0:
        return b.full(out, math.nan)
    variance, unit = _variance(b, x, dims, less)
    return b.map("div", b.map("div", variance, unit), unit)


@rule("std.correction")
def std(b: Builder, out: Spec, x: Value, dims: Dims, less: Operand | None, *_: object) -> Value:
    if x.size == 0:
        return b.full(out, math.nan)
    variance, unit = _variance(b, x, dims, less)
    return b.map("div", b.map("sqrt", variance), unit)


@rule("cumsum")
def cumsum(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
    """Each round adds the sums that lie twice as far back."""
    x = promoted(b, b.cast(x, out.dtype), out.dtype)
    count, none = x.shape[dim] if x.rank else 1, (0,) * x.rank
    for distance in (1 << n for n in range((count - 1).bit_length())):
        earlier = b.slice(x, dim, 0, count - distance)
        x = b.map("add", x, b.pad(earlier, with_item(none, dim, distance), none))
    return x
