# SPDX-License-Identifier: MIT
"""Operators that find the interval in which each element lies."""

import math

import torch

from .builder import Builder, Operand, Spec, Value, require
from .rules import common_type, rule


@rule("searchsorted.Tensor searchsorted.Scalar")
def searchsorted(
    b: Builder,
    out: Spec,
    edges: Value,
    x: Operand,
    narrow: bool,
    right: bool,
    side: str | None = None,
    sorter: Value | None = None,
) -> Value:
    """A bisection with the CPU's very steps, so that NaNs and unsorted edges give its answer."""
    count, dtype = edges.shape[-1], common_type(edges, x)
    if count == 0:
        return b.full(out, 0)
    if sorter:
        edges = b.node("gather_elements", [edges, sorter], axis=-1)
    rows = edges.size // count
    shape = (rows, math.prod(out.shape) // rows)
    edges = b.reshape(b.cast(edges, dtype), (rows, count))
    x = b.reshape(b.cast(x, dtype), shape)
    low, high = (b.full(Spec(shape, torch.int32), n) for n in (0, count))
    for _ in range(count.bit_length()):
        middle = b.map("add", low, b.map("floor_div", b.map("sub", high, low), 2))
        edge = b.node("gather_elements", [edges, b.map("minimum", middle, count - 1)], axis=1)
        before = b.test("less" if right or side == "right" else "less_equal", x, edge)
        low = b.select(before, low, b.map("minimum", b.map("add", middle, 1), high))
        high = b.select(before, middle, high)
    return low


@rule("bucketize.Tensor bucketize.Scalar")
def bucketize(b: Builder, out: Spec, x: Operand, edges: Value, narrow: bool, right: bool) -> Value:
    return searchsorted(b, out, edges, x, narrow, right)


def _range_of(b: Builder, x: Value) -> tuple[Value, Value]:
    low, high = (b.reduce(kind, x, [0], nan="propagate") for kind in ("reduce_min", "reduce_max"))
    margin = b.cast(b.test("equal", low, high), x.dtype)
    low, high = b.map("sub", low, margin), b.map("add", high, margin)
    if x.dtype.is_floating_point:
        finite = b.test(
            "logical_and", b.test("less", -math.inf, low), b.test("less", high, math.inf)
        )
        low = b.node("require", [low, finite], message="the range of a histogram is not finite")
    return low, high


@rule("histc", fixed_scalars=True)
def histc(b: Builder, out: Spec, x: Value, bins: int, least: float, most: float) -> Value:
    require(x.dtype.itemsize != 2 or x.dtype == torch.int16, "the CPU rounds its positions too")
    if x.size == 0:
        return b.full(out, 0)
    exact = not x.dtype.is_floating_point and least % 1 == most % 1 == 0
    dtype = torch.int64 if exact else torch.float32
    x = b.cast(b.reshape(x, [x.size]), dtype)
    low, high = _range_of(b, x) if least == most else (b.cast(least, dtype), b.cast(most, dtype))
    inside = b.test("logical_and", b.test("less_equal", low, x), b.test("less_equal", x, high))
    offset = b.select(inside, b.map("sub", x, low), 0)
    place = b.map("div", b.map("mul", offset, bins), b.map("sub", high, low))
    place = b.map("minimum", b.map("maximum", b.cast(place, torch.int64), 0), bins - 1)
    operands = [b.full(Spec((bins,), torch.int32), 0), place, b.cast(inside, torch.int32)]
    return b.node("scatter_slices", operands, axis=0, reduction="add")
