# SPDX-License-Identifier: MIT
"""Operators that write elements at places that are data. A bad index fails the job."""

import math
from collections.abc import Sequence

import torch

from .arithmetic import weighted
from .builder import Builder, Operand, Spec, Value, with_item
from .indexing import from_either_end, index_tuples
from .logic import limit
from .rules import fitting, rule

_REDUCTIONS = {"sum": "add", "mean": "add", "prod": "mul", "multiply": "mul"}
_REDUCTIONS |= {"amax": "max", "amin": "min"}


def _ranked(b: Builder, x: Value) -> Value:
    return b.reshape(x, x.shape or [1])


def _combine(
    b: Builder,
    kind: str,
    operands: Sequence[Value],
    reduction: str,
    include_self: bool = True,
    **axis: int,
) -> Value:
    """Of a table, indices and updates. `reduction` has one of PyTorch's names."""
    table, places, updates = (_ranked(b, x) for x in operands)
    if places.size == 0:
        return table
    how = _REDUCTIONS.get(reduction, reduction)

    def scatter(x: Value, values: Operand, how: str) -> Value:
        values = b.full(Spec(updates.shape, x.dtype), values)
        return b.node(kind, [x, places, values], reduction=how, **axis)

    if how != "none" and table.dtype.is_floating_point:
        table = b.cast(table, torch.float32)
    if not include_self:
        neutral = {"add": 0, "mul": 1, "max": limit(table.dtype, -1), "min": limit(table.dtype, 1)}
        table = scatter(table, neutral[how], "none")
    result = scatter(table, updates, how)
    if reduction != "mean":
        return result
    counts = scatter(b.full(Spec(table.shape, table.dtype), int(include_self)), 1, "add")
    divide = "div" if table.dtype.is_floating_point else "floor_div"
    return b.map(divide, result, b.select(b.test("equal", counts, 0), 1, counts))


@rule("scatter.src scatter.reduce scatter_reduce.two")
def scatter(
    b: Builder,
    out: Spec,
    x: Value,
    dim: int,
    indices: Value,
    source: Value,
    reduction: str = "none",
    include_self: bool = True,
) -> Value:
    return _combine(b, "scatter_elements", [x, indices, source], reduction, include_self, axis=dim)


@rule("scatter.value scatter.value_reduce")
def scatter_number(
    b: Builder, out: Spec, x: Value, dim: int, indices: Value, value: Operand, how: str = "none"
) -> Value:
    source = b.full(Spec(indices.shape, x.dtype), fitting(b, value, x.dtype))
    return scatter(b, out, x, dim, indices, source, how)


@rule("scatter_add")
def scatter_add(b: Builder, out: Spec, x: Value, dim: int, indices: Value, source: Value) -> Value:
    return scatter(b, out, x, dim, indices, source, "add")


@rule("index_copy index_reduce")
def index_copy(
    b: Builder,
    out: Spec,
    x: Value,
    dim: int,
    indices: Value,
    source: Value,
    reduction: str = "none",
    include_self: bool = True,
) -> Value:
    if indices.size == 0:
        return x
    operands = [_ranked(b, x), b.reshape(indices, [indices.size]), _ranked(b, source)]
    if reduction == "none":
        return b.node("scatter", operands, axis=dim)
    return _combine(b, "scatter_slices", operands, reduction, include_self, axis=dim)


@rule("index_add")
def index_add(
    b: Builder, out: Spec, x: Value, dim: int, indices: Value, source: Value, alpha: Operand
) -> Value:
    return index_copy(b, out, x, dim, indices, weighted(b, source, alpha, out.dtype), "add")


@rule("index_fill.int_Scalar index_fill.int_Tensor")
def index_fill(b: Builder, out: Spec, x: Value, dim: int, indices: Value, value: Operand) -> Value:
    x = _ranked(b, x)
    part = Spec(with_item(x.shape, dim, indices.size), x.dtype)
    source = b.full(part, fitting(b, value, x.dtype))
    return index_copy(b, out, x, dim, from_either_end(b, indices, x.shape[dim]), source)


@rule("put")
def put(b: Builder, out: Spec, x: Value, indices: Value, source: Value, adds: bool) -> Value:
    x, source = b.reshape(x, [x.size]), b.reshape(source, [source.size])
    places = from_either_end(b, indices, x.size)
    return index_copy(b, out, x, 0, places, source, "add" if adds else "none")


@rule("index_put _unsafe_index_put")
def index_put(
    b: Builder, out: Spec, x: Value, indices: Sequence[Value | None], source: Value, adds: bool
) -> Value:
    given = {d: each for d, each in enumerate(indices) if each}
    dims, source = list(given), b.cast(source, x.dtype)
    first = given[dims[0]]
    if len(dims) == 1 and first.dtype in (torch.bool, torch.uint8) and source.size == 1:
        shape = first.shape + (1,) * (x.rank - dims[0] - first.rank)
        source = b.reshape(source, ())
        if not adds:
            return b.select(b.reshape(b.cast(first, torch.bool), shape), source, x)
    tuples, place = index_tuples(b, x, given)
    others = [d for d in range(x.rank) if d not in given]
    picks, rest = tuples.shape[:-1], tuple(x.shape[d] for d in others)
    shape = rest[:place] + picks + rest[place:]
    if tuples.size == 0:
        return x
    source = b.expand(b.reshape(source, source.shape[-len(shape) :] if shape else ()), shape)
    count, how = math.prod(picks), "add" if adds else "none"
    source = b.reshape(source, (*rest[:place], count, *rest[place:]))
    if len(dims) == 1:
        return index_copy(b, out, x, dims[0], tuples, source, how)
    order = dims + others
    tuples = b.reshape(tuples, (count, len(dims)))
    result = _combine(
        b, "scatter_tuples", [b.permute(x, order), tuples, b.move(source, place, 0)], how
    )
    return b.permute(result, map(order.index, range(x.rank)))


@rule("masked_scatter")
def masked_scatter(b: Builder, out: Spec, x: Value, mask: Value, source: Value) -> Value:
    mask = b.reshape(b.expand(mask, out.shape), [math.prod(out.shape)])
    earlier = b.node("cumulative_sum", [b.cast(mask, torch.int32)], axis=0, exclusive=True)
    if source.size == 0:
        unused = b.test("logical_not", mask)
        return b.node("require", [b.expand(x, out.shape), unused], message="the source is empty")
    taken = b.take(b.reshape(source, [source.size]), 0, b.select(mask, earlier, 0))
    return b.select(b.reshape(mask, out.shape), b.reshape(taken, out.shape), x)
