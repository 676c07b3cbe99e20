# SPDX-License-Identifier: MIT
"""Eager operators on complex64, which the device sees as pairs of fp32.

They are what rotary embeddings and spectrograms take. A graph has no complex values, so
torch.compile runs these operators one by one.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .arithmetic import hypot
from .builder import Builder, Operand, Spec, Value, require
from .rules import apply


class Complex(NamedTuple):
    real: Value
    imag: Value


Number = Complex | Operand
_Rule = Callable[..., Complex | Value]
# As other rules, but `out` is the spec of one part.
COMPLEX_RULES: dict[str, _Rule] = {}


def _rule(names: str) -> Callable[[_Rule], _Rule]:
    def register(function: _Rule) -> _Rule:
        COMPLEX_RULES.update({f"aten::{name}": function for name in names.split()})
        return function

    return register


def _unpacked(b: Builder, pairs: Value) -> Complex:
    return Complex(*(b.reshape(b.slice(pairs, -1, k, 1), pairs.shape[:-1]) for k in (0, 1)))


def _packed(b: Builder, parts: Sequence[Value]) -> Value:
    return b.concat([b.reshape(x, (*x.shape, 1)) for x in parts], -1)


def _pair_strides(like: torch.Tensor) -> list[int]:
    return [*(2 * n for n in like.stride()), 1]


def _conjugate(b: Builder, z: Complex) -> Complex:
    return Complex(z.real, b.map("neg", z.imag))


def complex_input(b: Builder, like: torch.Tensor) -> Complex:
    z = _unpacked(b, b.input(Spec((*like.shape, 2), torch.float32), _pair_strides(like)))
    return _conjugate(b, z) if like.is_conj() else z


def complex_constant(b: Builder, number: complex) -> Complex:
    return Complex(b.cast(number.real, torch.float32), b.cast(number.imag, torch.float32))


def lower_complex(b: Builder, name: str, arguments: Sequence[Any], like: torch.Tensor) -> None:
    """Makes the operator's result an output that is laid out as `like`."""
    require(name in COMPLEX_RULES, "the device has no type torch.complex64 for it")
    part = Spec(tuple(like.shape), torch.float32 if like.dtype == torch.complex64 else like.dtype)
    result = COMPLEX_RULES[name](b, part, *arguments)
    if isinstance(result, Value):
        b.output(b.full(part, result), like.stride())
        return
    require(like.dtype == torch.complex64, f"the device has no type {like.dtype} for it")
    result = _conjugate(b, result) if like.is_conj() else result
    b.output(_packed(b, [b.full(part, x) for x in result]), _pair_strides(like))


def _promoted(b: Builder, x: Number) -> Complex:
    if isinstance(x, Complex):
        return x
    real = b.cast(x, torch.float32)
    return Complex(real, b.full(Spec(real.shape, real.dtype), 0))


def _on_each_part(names: str, *data: int) -> None:
    """For operators that are linear in the arguments at these places."""

    def register(name: str) -> None:
        @_rule(name)
        def lower(b: Builder, out: Spec, *arguments: Any) -> Complex:
            def part(k: int, i: int, x: Any) -> Any:
                if i not in data:
                    require(not isinstance(x, Complex), "the device has no type for its factor")
                    return x
                return [part(k, i, y) for y in x] if isinstance(x, list) else _promoted(b, x)[k]

            sides = ([part(k, i, x) for i, x in enumerate(arguments)] for k in (0, 1))
            parts: list[Any] = [apply(b, f"aten::{name}", side, [out])[0] for side in sides]
            return Complex(*parts)

    for name in names.split():
        register(name)


_on_each_part("cat flip gather index.Tensor index_select neg repeat roll stack zero", 0)
_on_each_part("mean mean.dim sum sum.dim_IntList", 0)
_on_each_part("add.Tensor copy fill.Scalar sub.Tensor", 0, 1)
_on_each_part("constant_pad_nd index_put", 0, 2)
_on_each_part("where.self", 1, 2)


@_rule("complex")
def _of_parts(b: Builder, out: Spec, real: Value, imag: Value) -> Complex:
    return Complex(real, imag)


@_rule("polar")
def _polar(b: Builder, out: Spec, size: Value, angle: Value) -> Complex:
    return Complex(*(b.map("mul", size, b.map(kind, angle)) for kind in ("cos", "sin")))


@_rule("exp")
def _exp(b: Builder, out: Spec, z: Complex) -> Complex | Value:
    return _polar(b, out, b.map("exp", z.real), z.imag)


@_rule("abs")
def _abs(b: Builder, out: Spec, z: Complex) -> Value:
    return hypot(b, out, *z)


@_rule("angle")
def _angle(b: Builder, out: Spec, z: Complex | Value) -> Value:
    if isinstance(z, Complex):
        return b.map("atan2", z.imag, z.real)
    x = b.cast(z, torch.float32)
    return b.select(b.test("less", x, 0), math.pi, b.select(b.test("equal", x, x), 0, x))


def _product(names: str, kind: str) -> None:
    @_rule(names)
    def lower(b: Builder, out: Spec, *factors: Number) -> Complex:
        x, y = (_promoted(b, each) for each in factors)
        terms = [[b.node(kind, [p, q]) for q in y] for p in x]
        return Complex(
            b.map("sub", terms[0][0], terms[1][1]), b.map("add", terms[0][1], terms[1][0])
        )


_product("mul.Tensor mul.Scalar", "mul")
_product("mm bmm", "matmul")


@_rule("div.Tensor div.Scalar")
def _div(b: Builder, out: Spec, z: Number, divisor: Operand | Complex) -> Complex:
    require(not isinstance(divisor, Complex), "the device has no type for its divisor")
    return Complex(*(b.map("div", x, _promoted(b, divisor).real) for x in _promoted(b, z)))


def _transform(
    b: Builder, x: Value, steps: Sequence[tuple[int, int, bool]], scaling: int, inverse: bool
) -> Value:
    """Each step has an axis, a length, and whether the spectrum has one side."""
    for axis, length, half in steps:
        x = b.node("fft", [x], axis=axis, length=length, inverse=inverse, onesided=half)
    # PyTorch divides by 1, by the root of the length or by the length, and our inverse by the last.
    factor = math.prod(length for _, length, _ in steps) ** (inverse - scaling / 2)
    return x if factor == 1 else b.map("mul", x, factor)


@_rule("_fft_c2c")
def _fft(
    b: Builder, out: Spec, z: Complex, dims: list[int], scaling: int, forward: bool
) -> Complex:
    steps = [(d, out.shape[d], False) for d in dims]
    return _unpacked(b, _transform(b, _packed(b, z), steps, scaling, not forward))


@_rule("_fft_r2c")
def _real_fft(
    b: Builder, out: Spec, x: Value, dims: list[int], scaling: int, half: bool
) -> Complex:
    steps = [(d, x.shape[d], half and d == dims[-1]) for d in reversed(dims)]
    return _unpacked(b, _transform(b, _packed(b, [x]), steps, scaling, False))


@_rule("_fft_c2r")
def _real_inverse(
    b: Builder, out: Spec, z: Complex, dims: list[int], scaling: int, _: int
) -> Value:
    steps = [(d, out.shape[d], d == dims[-1]) for d in dims]
    return b.reshape(_transform(b, _packed(b, z), steps, scaling, True), out.shape)
