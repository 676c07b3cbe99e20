# SPDX-License-Identifier: MIT
"""Arithmetic on operands that broadcast."""

import math

import torch

from .activation import trunc
from .builder import Builder, Operand, Value
from .draft import Spec, Unsupported
from .rules import promoted, rule


def scaled(b: Builder, x: Operand, factor: Operand, dtype: torch.dtype) -> Value:
    x = promoted(b, x, dtype)
    return x if factor == 1 else b.map("mul", x, promoted(b, factor, dtype))


@rule("add.Tensor add.Scalar")
def add(b: Builder, out: Spec, x: Operand, y: Operand, alpha: Operand) -> Value:
    return b.map("add", promoted(b, x, out.dtype), scaled(b, y, alpha, out.dtype))


@rule("sub.Tensor sub.Scalar")
def sub(b: Builder, out: Spec, x: Operand, y: Operand, alpha: Operand) -> Value:
    return b.map("sub", promoted(b, x, out.dtype), scaled(b, y, alpha, out.dtype))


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
    rough = b.map("floor_div", x, y)
    if not out.dtype.is_floating_point:
        return rough
    # As in Python, 1 // 0.1 is 9, although the rounded quotient is 10.
    exact = b.map("round", b.map("div", b.map("sub", x, b.map("floor_mod", x, y)), y))
    return b.select(b.test("equal", y, 0), rough, exact)


@rule("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")
def remainder(b: Builder, out: Spec, x: Operand, y: Operand) -> Value:
    return b.map("floor_mod", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


@rule("addcmul")
def addcmul(b: Builder, out: Spec, x: Value, y: Value, z: Value, value: Operand) -> Value:
    return add(b, out, x, mul(b, out, scaled(b, y, value, out.dtype), z), 1)


@rule("addcdiv")
def addcdiv(b: Builder, out: Spec, x: Value, y: Value, z: Value, value: Operand) -> Value:
    return add(b, out, x, div(b, out, scaled(b, y, value, out.dtype), z), 1)


@rule("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def power(b: Builder, out: Spec, base: Operand, exponent: Operand) -> Value:
    x = promoted(b, base, out.dtype)
    if exponent == 0:
        return b.full(out, 1)
    if exponent in (1, 2, 3):
        square = x if exponent == 1 else b.map("mul", x, x)
        return b.map("mul", square, x) if exponent == 3 else square
    if not out.dtype.is_floating_point:
        raise Unsupported("an integer's exponent must be a number from 0 to 3")
    if exponent in (-1, -2):
        return b.map("div", 1, x if exponent == -1 else b.map("mul", x, x))
    if exponent in (0.5, -0.5):
        return b.map("sqrt" if exponent == 0.5 else "rsqrt", x)
    return b.select(b.test("equal", x, 1), 1, b.map("pow", x, promoted(b, exponent, out.dtype)))


def _extreme(b: Builder, kind: str, x: Value, y: Value) -> Value:
    result = b.map(kind, x, y)
    # The device passes on a NaN only from its second operand.
    return b.select(b.test("not_equal", x, x), x, result) if x.dtype.is_floating_point else result


@rule("maximum")
def maximum(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    return _extreme(b, "maximum", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


@rule("minimum")
def minimum(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    return _extreme(b, "minimum", promoted(b, x, out.dtype), promoted(b, y, out.dtype))


@rule("clamp clamp.Tensor hardtanh clamp_min clamp_min.Tensor relu")
def clamp(
    b: Builder, out: Spec, x: Value, low: Operand | None = 0, high: Operand | None = None
) -> Value:
    x = promoted(b, x, out.dtype)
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
