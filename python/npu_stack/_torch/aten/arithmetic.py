# SPDX-License-Identifier: MIT
"""Arithmetic on operands that broadcast."""

import math

import torch

from .activation import trunc
from .builder import Builder, Operand, Spec, Value, require
from .logic import signbit
from .rules import fitting, promoted, rule

_NEGATIVE_POWER = "an integer cannot be raised to a negative number"


def scaled(b: Builder, x: Operand, factor: Operand, dtype: torch.dtype) -> Value:
    x = promoted(b, x, dtype)
    return x if factor == 1 else b.map("mul", x, promoted(b, factor, dtype))


def _term(b: Builder, x: Operand, dtype: torch.dtype) -> Value:
    """Unlike a factor of `mul`, a term of a sum is first rounded to fp16 or bf16."""
    return promoted(b, b.cast(x, dtype) if dtype.itemsize == 2 else x, dtype)


def weighted(b: Builder, x: Operand, weight: Operand, dtype: torch.dtype) -> Value:
    """Unlike a factor of `mul`, an `alpha` or a `value` must fit the type."""
    return scaled(b, _term(b, x, dtype), fitting(b, weight, dtype), dtype)


@rule("add.Tensor add.Scalar")
def add(b: Builder, out: Spec, x: Operand, y: Operand, alpha: Operand) -> Value:
    return b.map("add", _term(b, x, out.dtype), weighted(b, y, alpha, out.dtype))


@rule("sub.Tensor sub.Scalar")
def sub(b: Builder, out: Spec, x: Operand, y: Operand, alpha: Operand) -> Value:
    return b.map("sub", _term(b, x, out.dtype), weighted(b, y, alpha, out.dtype))


@rule("rsub.Tensor rsub.Scalar")
def rsub(b: Builder, out: Spec, x: Operand, y: Operand, alpha: Operand) -> Value:
    return sub(b, out, y, x, alpha)


@rule("mul.Tensor mul.Scalar")
def mul(b: Builder, out: Spec, x: Operand, y: Operand) -> Value:
    return scaled(b, x, y, out.dtype)


@rule("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def div(b: Builder, out: Spec, x: Operand, y: Operand, rounding: str | None = None) -> Value:
    if rounding == "floor":
        return floor_divide(b, out, x, y)
    quotient = b.map("div", promoted(b, x, out.dtype), promoted(b, y, out.dtype))
    return trunc(b, out, b.cast(quotient, out.dtype)) if rounding else quotient


@rule("floor_divide floor_divide.Scalar")
def floor_divide(b: Builder, out: Spec, x: Operand, y: Operand) -> Value:
    x, y = promoted(b, x, out.dtype), promoted(b, y, out.dtype)
    if not out.dtype.is_floating_point:
        return b.map("floor_div", x, y)
    # As in Python, 1 // 0.1 is 9, although the rounded quotient is 10.
    quotient = b.map("div", x, y)
    size = b.map("floor_mod", b.map("abs", x), b.map("abs", y))
    rest = b.select(b.test("less", x, 0), b.map("neg", size), size)
    opposed = b.test("not_equal", b.test("less", x, 0), b.test("less", y, 0))
    borrow = b.cast(b.test("logical_and", opposed, b.test("not_equal", size, 0)), torch.float32)
    steps = b.map("sub", b.map("div", b.map("sub", x, rest), y), borrow)
    whole = b.map("floor", steps)
    whole = b.select(b.test("less", 0.5, b.map("sub", steps, whole)), b.map("add", whole, 1), whole)
    signed = b.select(b.test("equal", steps, 0), b.map("mul", quotient, 0), whole)
    return b.select(b.test("equal", y, 0), quotient, signed)


@rule("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")
def remainder(b: Builder, out: Spec, x: Operand, y: Operand) -> Value:
    return b.map("floor_mod", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


@rule("fmod.Tensor fmod.Scalar")
def fmod(b: Builder, out: Spec, x: Value, y: Operand) -> Value:
    x, y = promoted(b, x, out.dtype), _term(b, y, out.dtype)
    if not out.dtype.is_floating_point:
        return b.map("sub", x, b.map("mul", b.map("div", x, y), y))
    return copysign(b, out, b.map("floor_mod", b.map("abs", x), b.map("abs", y)), x)


@rule("copysign.Tensor copysign.Scalar")
def copysign(b: Builder, out: Spec, x: Value, y: Operand) -> Value:
    size = b.map("abs", promoted(b, x, out.dtype))
    return b.select(signbit(b, out, promoted(b, y, out.dtype)), b.map("neg", size), size)


@rule("atan2")
def atan2(b: Builder, out: Spec, y: Value, x: Value) -> Value:
    return b.map("atan2", promoted(b, y, out.dtype), promoted(b, x, out.dtype))


@rule("hypot")
def hypot(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    """Without the squares, which would overflow. An infinity wins even over a NaN."""
    sides = [b.map("abs", promoted(b, each, out.dtype)) for each in (x, y)]
    long, short = (_extreme(b, kind, *sides) for kind in ("maximum", "minimum"))
    ratio = b.select(b.test("equal", long, 0), 0, b.map("div", short, long))
    length = b.map("mul", long, b.map("sqrt", b.map("add", b.map("mul", ratio, ratio), 1)))
    endless = b.test("logical_or", *(b.test("equal", side, math.inf) for side in sides))
    return b.select(endless, math.inf, length)


@rule("addcmul")
def addcmul(b: Builder, out: Spec, x: Value, y: Value, z: Value, value: Operand) -> Value:
    return b.map("add", promoted(b, x, out.dtype), mul(b, out, weighted(b, y, value, out.dtype), z))


@rule("addcdiv")
def addcdiv(b: Builder, out: Spec, x: Value, y: Value, z: Value, value: Operand) -> Value:
    return b.map("add", promoted(b, x, out.dtype), div(b, out, weighted(b, y, value, out.dtype), z))


@rule("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def power(b: Builder, out: Spec, base: Operand, exponent: Operand) -> Value:
    x = promoted(b, base, out.dtype)
    if exponent == 0:
        return b.full(out, 1)
    if exponent in (1, 2, 3):
        square = x if exponent == 1 else b.map("mul", x, x)
        return b.map("mul", square, x) if exponent == 3 else square
    if not out.dtype.is_floating_point:
        if not isinstance(exponent, Value):
            require(exponent >= 0, _NEGATIVE_POWER)
        elif exponent.weak:
            allowed = b.test("less_equal", 0, exponent)
            exponent = b.node("require", [exponent, allowed], message=_NEGATIVE_POWER)
        return b.map("integer_pow", x, promoted(b, exponent, out.dtype))
    if exponent in (-1, -2):
        return b.map("div", 1, x if exponent == -1 else b.map("mul", x, x))
    if exponent in (0.5, -0.5):
        return b.map("sqrt" if exponent == 0.5 else "rsqrt", x)
    return b.map("pow", x, promoted(b, exponent, out.dtype))


def _extreme(b: Builder, kind: str, x: Value, y: Value) -> Value:
    return b.map(kind, x, y, nan="propagate")


@rule("maximum")
def maximum(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    return _extreme(b, "maximum", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


@rule("minimum")
def minimum(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    return _extreme(b, "minimum", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


def _extreme_of_numbers(name: str, kind: str) -> None:
    @rule(name)
    def lower(b: Builder, out: Spec, x: Value, y: Value) -> Value:
        x, y = promoted(b, x, out.dtype), promoted(b, y, out.dtype)
        return b.select(b.test("equal", y, y), b.map(kind, x, y, nan="second"), x)


_extreme_of_numbers("fmax", "maximum")
_extreme_of_numbers("fmin", "minimum")


def _bound(b: Builder, kind: str, x: Operand | None, dtype: torch.dtype) -> Operand | None:
    """A number may lie beyond an integer type's range on the side where it has no effect."""
    if x is None or (isinstance(x, Value) and (b.numbers_fit or not x.weak)):
        return x
    if not dtype.is_floating_point and dtype != torch.bool:
        limits = torch.iinfo(dtype)
        if isinstance(x, Value):
            x = b.map(kind, x, limits.min if kind == "maximum" else limits.max)
        else:
            x = max(x, limits.min) if kind == "maximum" else min(x, limits.max)
    return fitting(b, x, dtype)


@rule("clamp clamp.Tensor hardtanh clamp_min clamp_min.Tensor relu")
def clamp(
    b: Builder, out: Spec, x: Value, low: Operand | None = 0, high: Operand | None = None
) -> Value:
    x = promoted(b, x, out.dtype)
    low, high = _bound(b, "maximum", low, out.dtype), _bound(b, "minimum", high, out.dtype)
    least, most = -math.inf if low is None else low, math.inf if high is None else high
    real = out.dtype.is_floating_point
    if real and not isinstance(least, Value) and not isinstance(most, Value) and least <= most:
        return b.map("clamp", x, min=float(least), max=float(most))
    for kind, bound in (("maximum", low), ("minimum", high)):
        if bound is not None:
            x = _extreme(b, kind, promoted(b, bound, out.dtype), x)
    return x


@rule("clamp_max clamp_max.Tensor")
def clamp_max(b: Builder, out: Spec, x: Value, high: Operand) -> Value:
    return clamp(b, out, x, None, high)
