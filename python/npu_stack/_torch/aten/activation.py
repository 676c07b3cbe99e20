# SPDX-License-Identifier: MIT
"""Functions of one tensor."""

import math

import torch

from .builder import Builder, Operand, Spec, Value
from .rules import promoted, rule


def _function(name: str, kind: str, *, of_integers: bool = True) -> None:
    @rule(name)
    def lower(b: Builder, out: Spec, x: Value) -> Value:
        if of_integers or out.dtype.is_floating_point:
            return b.map(kind, promoted(b, x, out.dtype))
        return x


for _name in ("abs", "cos", "erf", "exp", "log", "neg", "rsqrt", "silu", "sin", "sqrt", "tanh"):
    _function(_name, _name)
for _name in ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "sinh", "tan"):
    _function(_name, _name)
_function("expm1", "expm1")
_function("log1p", "log1p")
for _name in ("ceil", "floor", "round"):
    _function(_name, _name, of_integers=False)
_function("sigmoid", "logistic")
_function("hardswish", "hard_swish")


@rule("trunc")
def trunc(b: Builder, out: Spec, x: Value) -> Value:
    if not x.dtype.is_floating_point:
        return x
    return b.select(b.test("less", x, 0), b.map("ceil", x), b.map("floor", x))


@rule("frac")
def frac(b: Builder, out: Spec, x: Value) -> Value:
    return b.map("sub", x, trunc(b, out, x))


@rule("sign sgn")
def sign(b: Builder, out: Spec, x: Value) -> Value:
    x = promoted(b, x, out.dtype)
    positive, negative = b.test("less", 0, x), b.test("less", x, 0)
    return b.map("sub", b.cast(positive, torch.int32), b.cast(negative, torch.int32))


@rule("reciprocal")
def reciprocal(b: Builder, out: Spec, x: Value) -> Value:
    return b.map("div", 1, promoted(b, x, out.dtype))


@rule("exp2")
def exp2(b: Builder, out: Spec, x: Value) -> Value:
    return b.map("pow", 2, promoted(b, x, out.dtype))


@rule("erfc")
def erfc(b: Builder, out: Spec, x: Value) -> Value:
    """Where 1 - erf(x) would lose its digits, Laplace's continued fraction converges quickly."""
    x = fraction = promoted(b, x, out.dtype)
    for n in range(20, 0, -1):
        fraction = b.map("add", x, b.map("div", n / 2, fraction))
    bell = b.map("exp", b.map("neg", b.map("mul", x, x)))
    tail = b.map("div", bell, b.map("mul", fraction, math.sqrt(math.pi)))
    return b.select(b.test("less", 1.5, x), tail, b.map("sub", 1, b.map("erf", x)))


def _logarithm(base: int, least: int, most: int) -> None:
    """The nearest power is divided out first, so that its logarithm is a whole number."""

    @rule(f"log{base}")
    def lower(b: Builder, out: Spec, x: Value) -> Value:
        x = promoted(b, x, out.dtype)
        rough = b.map("div", b.map("log", x), math.log(base), min=float(least), max=float(most))
        whole = b.map("round", rough)
        rest = b.map("log", b.map("div", x, b.map("pow", base, whole)))
        return b.map("add", whole, b.map("div", rest, math.log(base)))


_logarithm(2, -149, 127)
_logarithm(10, -37, 38)


@rule("gelu")
def gelu(b: Builder, out: Spec, x: Value, approximate: str) -> Value:
    return b.map("gelu", x, approximate=int(approximate == "tanh"))


@rule("softplus")
def softplus(b: Builder, out: Spec, x: Value, beta: Operand, threshold: Operand) -> Value:
    beta, threshold = promoted(b, beta, out.dtype), promoted(b, threshold, out.dtype)
    inner = b.map("mul", x, beta)
    curve = b.map("div", b.map("softplus", inner), beta)
    return b.select(b.test("less", threshold, inner), x, curve)


@rule("hardsigmoid")
def hardsigmoid(b: Builder, out: Spec, x: Value) -> Value:
    return b.map("div", b.map("add", x, 3, min=0.0, max=6.0), 6)


@rule("leaky_relu _prelu_kernel")
def leaky_relu(b: Builder, out: Spec, x: Value, slope: Operand) -> Value:
    if not isinstance(slope, Value) and 0 < slope <= 1:
        return b.map("leaky_relu", x, alpha=float(slope))
    return b.select(b.test("less", 0, x), x, b.map("mul", x, promoted(b, slope, out.dtype)))


@rule("elu")
def elu(
    b: Builder, out: Spec, x: Value, alpha: Operand, scale: Operand, input_scale: Operand
) -> Value:
    if (alpha, scale, input_scale) == (1, 1, 1):
        return b.map("elu", x)
    alpha, scale, input_scale = (promoted(b, n, out.dtype) for n in (alpha, scale, input_scale))
    inner = b.map("mul", x, input_scale)
    # With a negative `input_scale`, the graph's elu would be the identity.
    curve = b.select(
        b.test("less", 0, inner), b.map("sub", b.map("exp", inner), 1), b.map("elu", inner)
    )
    return b.map("mul", b.select(b.test("less", 0, x), x, b.map("mul", curve, alpha)), scale)
