# SPDX-License-Identifier: MIT
"""Operators that fold along dimensions."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .builder import Builder, Operand, Spec, Value
from .rules import promoted, rule

Dims = Sequence[int] | int | None


def folded(x: Value, dims: object) -> list[int]:
    """The dimensions that an argument names. No list, or an empty one, names all."""
    if isinstance(dims, int):
        dims = [dims]
    if not isinstance(dims, Sequence) or not dims or x.rank == 0:
        return list(range(x.rank))
    return [d % x.rank for d in dims]


def _accumulation(name: str, overload: str, kind: str, of_nothing: float) -> None:
    @rule(f"{name}.{overload}")
    def along(b: Builder, out: Spec, x: Value, dims: object, *_: object) -> Value:
        if x.size == 0:
            return b.full(out, of_nothing)
        return b.reduce(kind, promoted(b, b.cast(x, out.dtype), out.dtype), folded(x, dims))

    @rule(name)
    def whole(b: Builder, out: Spec, x: Value, dtype: object) -> Value:
        return along(b, out, x, None)


_accumulation("sum", "dim_IntList", "sum", 0)
_accumulation("mean", "dim", "mean", math.nan)
_accumulation("prod", "dim_int", "product", 1)


def _quantifier(name: str, kind: str) -> None:
    @rule(f"{name} {name}.dim {name}.dims")
    def lower(b: Builder, out: Spec, x: Value, dims: Dims = None, *_: object) -> Value:
        if x.size == 0:
            return b.full(out, name == "all")
        none = isinstance(dims, Sequence) and not dims
        return b.reduce(kind, b.cast(x, torch.bool), [] if none else folded(x, dims))


_quantifier("any", "reduce_max")
_quantifier("all", "reduce_min")


def _extreme(name: str) -> None:
    @rule(f"{name} a{name}")
    def value(b: Builder, out: Spec, x: Value, dims: Dims = None, *_: object) -> Value:
        return b.reduce(f"reduce_{name}", x, folded(x, dims), nan="propagate")

    @rule(f"arg{name}")
    def position(b: Builder, out: Spec, x: Value, dim: int | None, *_: object) -> Value:
        if dim is None or x.rank == 0:
            x, dim = b.reshape(x, [x.size]), 0
        return b.node(f"arg_{name}", [x], axis=dim, nan="propagate")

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
    variance = b.results("moments", [b.map("mul", x, unit)], axes=axes)[1]
    count = math.prod(x.shape[d] for d in axes)
    correction = promoted(b, 1 if less is None else less, torch.float32)
    freedom = b.map("sub", count, correction, min=0.0)
    return b.map("mul", variance, b.map("div", count, freedom)), unit


def _spread(name: str) -> None:
    @rule(f"{name}.correction")
    def alone(
        b: Builder, out: Spec, x: Value, dims: Dims, less: Operand | None, *_: object
    ) -> Value:
        if x.size == 0:
            return b.full(out, math.nan)
        variance, unit = _variance(b, x, dims, less)
        root = name == "std"
        return b.map("div", b.map("sqrt", variance) if root else b.map("div", variance, unit), unit)

    @rule(f"{name}_mean.correction")
    def with_mean(b: Builder, out: Spec, x: Value, dims: Dims, *rest: Any) -> list[Value]:
        mean = b.reduce("mean", x, folded(x, dims)) if x.size else b.full(out, math.nan)
        return [alone(b, out, x, dims, *rest), mean]


_spread("var")
_spread("std")
