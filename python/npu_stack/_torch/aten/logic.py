# SPDX-License-Identifier: MIT
"""Comparisons, truth values and choices."""

import torch

from .builder import Builder, Operand, Spec, Value, require
from .rules import common_type, fitting, rule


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
        x = b.cast(operands[0], out.dtype)
        if name == "not":
            return b.map("sub", -1, x)
        masks = [y for y in operands if isinstance(y, Value) and y.dtype == torch.bool]
        require(name == "and" and masks, "the device's bitwise operators take bool")
        other = operands[1] if operands[0] is masks[0] else operands[0]
        return b.select(masks[0], b.map("floor_mod", b.cast(other, out.dtype), 2), 0)


_connective("and", "logical_and")
_connective("or", "logical_or")
_connective("xor", "not_equal")
_connective("not", "logical_not")


@rule("isnan")
def isnan(b: Builder, out: Spec, x: Value) -> Value:
    return b.test("not_equal", x, x)


@rule("isinf")
def isinf(b: Builder, out: Spec, x: Value) -> Value:
    return b.test("equal", b.map("abs", b.cast(x, torch.float32)), torch.inf)


@rule("isin.Tensor_Tensor")
def isin(b: Builder, out: Spec, x: Value, known: Value, unique: bool, invert: bool) -> Value:
    if known.size == 0:
        return b.full(out, invert)
    dtype = common_type(x, known)
    rows = b.reshape(b.cast(x, dtype), [x.size, 1])
    matches = b.test("equal", rows, b.reshape(b.cast(known, dtype), [known.size]))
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
