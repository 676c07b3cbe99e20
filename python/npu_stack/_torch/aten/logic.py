# SPDX-License-Identifier: MIT
"""Comparisons, truth values and choices."""

import math

import torch

from .builder import Builder, Operand, Spec, Value
from .rules import common_type, fitting, rule


def limit(dtype: torch.dtype, sign: int) -> Operand:
    """The greatest value of a type, or with a negative sign the least."""
    if dtype.is_floating_point or dtype == torch.bool:
        return sign * math.inf if dtype.is_floating_point else sign > 0
    return int(torch.iinfo(dtype).max if sign > 0 else torch.iinfo(dtype).min)


def compare(b: Builder, kind: str, x: Operand, y: Operand) -> Value:
    dtype = common_type(x, y)
    return b.test(kind, b.cast(x, dtype), b.cast(y, dtype))


def _comparison(name: str, kind: str, *, swapped: bool = False) -> None:
    @rule(f"{name}.Tensor {name}.Scalar")
    def lower(b: Builder, out: Spec, x: Operand, y: Operand) -> Value:
        return compare(b, kind, y, x) if swapped else compare(b, kind, x, y)


_comparison("eq", "equal")
_comparison("ne", "not_equal")
_comparison("lt", "less")
_comparison("le", "less_equal")
_comparison("gt", "less", swapped=True)
_comparison("ge", "less_equal", swapped=True)


def _connective(name: str, kind: str) -> None:
    @rule(f"logical_{name}")
    def logical(b: Builder, out: Spec, *operands: Operand) -> Value:
        return b.test(kind, *(b.cast(x, torch.bool) for x in operands))

    @rule("bitwise_not" if name == "not" else f"bitwise_{name}.Tensor bitwise_{name}.Scalar")
    def bitwise(b: Builder, out: Spec, *operands: Operand) -> Value:
        if out.dtype == torch.bool:
            return logical(b, out, *operands)
        return b.map(f"bitwise_{name}", *(b.cast(x, out.dtype) for x in operands))


_connective("and", "logical_and")
_connective("or", "logical_or")
_connective("xor", "not_equal")
_connective("not", "logical_not")


def _shift(side: str) -> None:
    @rule(f"bitwise_{side}_shift.Tensor bitwise_{side}_shift.Tensor_Scalar")
    def lower(b: Builder, out: Spec, x: Value, count: Operand) -> Value:
        return b.map(f"shift_{side}", b.cast(x, out.dtype), b.cast(count, out.dtype))


_shift("left")
_shift("right")


@rule("signbit")
def signbit(b: Builder, out: Spec, x: Value) -> Value:
    if x.dtype.is_floating_point:
        x = b.node("bit_cast", [x], torch.int32 if x.dtype.itemsize == 4 else torch.int16)
    return b.test("less", x, 0)


@rule("isnan")
def isnan(b: Builder, out: Spec, x: Value) -> Value:
    return b.test("not_equal", x, x)


@rule("isinf")
def isinf(b: Builder, out: Spec, x: Value) -> Value:
    return b.test("equal", b.map("abs", b.cast(x, torch.float32)), torch.inf)


@rule("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor")
def isin(b: Builder, out: Spec, x: Operand, known: Operand, unique: bool, invert: bool) -> Value:
    dtype = common_type(x, known)
    x, known = b.cast(x, dtype), b.cast(known, dtype)
    if known.size == 0:
        return b.full(out, invert)
    matches = b.test("equal", b.reshape(x, [x.size, 1]), b.reshape(known, [known.size]))
    found = b.reduce("reduce_max", matches, [1])
    return b.test("logical_not", found) if invert else found


@rule("where.self")
def where(b: Builder, out: Spec, condition: Value, yes: Operand, no: Operand) -> Value:
    return b.select(b.cast(condition, torch.bool), b.cast(yes, out.dtype), b.cast(no, out.dtype))


@rule("masked_fill.Scalar masked_fill.Tensor")
def masked_fill(b: Builder, out: Spec, x: Value, mask: Value, value: Operand) -> Value:
    return where(b, out, mask, fitting(b, value, out.dtype), x)


@rule("tril")
def tril(b: Builder, out: Spec, x: Value, diagonal: int) -> Value:
    return b.node("triangle", [x, b.cast(diagonal, torch.int64)], upper=False)


@rule("triu")
def triu(b: Builder, out: Spec, x: Value, diagonal: int) -> Value:
    return b.node("triangle", [x, b.cast(diagonal, torch.int64)], upper=True)
