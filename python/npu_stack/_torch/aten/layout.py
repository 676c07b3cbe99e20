# SPDX-License-Identifier: MIT
"""Operators that move elements to places known at compile time."""

import itertools
import math
from collections.abc import Sequence

import torch

from .builder import Builder, Operand, Spec, Value, with_item
from .rules import fitting, rule


def _views(names: str) -> str:
    """Each view, and its twin that copies."""
    parts = (name.partition(".") for name in names.split())
    return " ".join([names, *(f"{base}_copy{dot}{overload}" for base, dot, overload in parts)])


RESHAPES = (
    _views("view squeeze squeeze.dim squeeze.dims unsqueeze")
    + " _unsafe_view reshape flatten.using_ints"
)


@rule(RESHAPES)
def reshape(b: Builder, out: Spec, x: Value, *_: object) -> Value:
    return b.reshape(x, out.shape)


@rule(_views("permute"))
def permute(b: Builder, out: Spec, x: Value, dims: Sequence[int]) -> Value:
    return b.permute(x, dims)


@rule(_views("transpose.int t"))
def transpose(b: Builder, out: Spec, x: Value, first: int = 0, second: int = -1) -> Value:
    if x.rank < 2:
        return x
    return b.permute(x, with_item(with_item(range(x.rank), first, second), second, first))


@rule(_views("expand"))
def expand(b: Builder, out: Spec, x: Value, *_: object) -> Value:
    return b.expand(x, out.shape)


@rule(_views("slice.Tensor"))
def narrow(
    b: Builder, out: Spec, x: Value, dim: int, start: int | None, end: object, step: int
) -> Value:
    return b.slice(x, dim, slice(start, None).indices(x.shape[dim])[0], out.shape[dim], step)


@rule(_views("select.int"))
def select(b: Builder, out: Spec, x: Value, dim: int, index: int) -> Value:
    return b.slice(x, dim, index % x.shape[dim], 1)


@rule(_views("split_with_sizes split.Tensor"))
def split(b: Builder, out: Spec, x: Value, sizes: Sequence[int] | int, dim: int) -> list[Value]:
    if isinstance(sizes, int):
        total = x.shape[dim]
        sizes = [min(sizes, total - begin) for begin in range(0, total, sizes or 1)] or [0]
    begins = itertools.accumulate(sizes, initial=0)
    return [b.slice(x, dim, begin, size) for begin, size in zip(begins, sizes, strict=False)]


@rule(_views("unbind.int"))
def unbind(b: Builder, out: Spec, x: Value, dim: int) -> list[Value]:
    return split(b, out, x, 1, dim)


@rule("cat")
def cat(b: Builder, out: Spec, parts: Sequence[Value], dim: int) -> Value:
    return b.concat([b.cast(x, out.dtype) for x in parts if x.size], dim)


@rule("stack")
def stack(b: Builder, out: Spec, parts: Sequence[Value], dim: int) -> Value:
    return cat(b, out, [b.reshape(x, with_item(out.shape, dim, 1)) for x in parts], dim)


@rule("slice_scatter")
def slice_scatter(
    b: Builder,
    out: Spec,
    x: Value,
    part: Value,
    dim: int,
    start: int | None,
    end: object,
    step: int,
) -> Value:
    if part.size == 0:
        return x
    first, count = slice(start, None).indices(x.shape[dim])[0], part.shape[dim]
    if step > 1:
        places = b.constant(first + step * torch.arange(count, device="cpu"))
        return b.node("scatter", [x, places, b.cast(part, x.dtype)], axis=dim)
    rest = b.slice(x, dim, first + count, x.shape[dim] - first - count)
    return cat(b, out, [b.slice(x, dim, 0, first), part, rest], dim)


@rule("select_scatter")
def select_scatter(b: Builder, out: Spec, x: Value, part: Value, dim: int, index: int) -> Value:
    return slice_scatter(
        b, out, x, b.reshape(part, with_item(x.shape, dim, 1)), dim, index, None, 1
    )


@rule("flip")
def flip(b: Builder, out: Spec, x: Value, dims: Sequence[int]) -> Value:
    for dim in dims if x.rank else ():
        x = b.slice(x, dim, x.shape[dim] - 1, x.shape[dim], -1)
    return x


@rule("repeat")
def repeat(b: Builder, out: Spec, x: Value, repeats: Sequence[int]) -> Value:
    x = b.reshape(x, (1,) * (len(repeats) - x.rank) + x.shape)
    return b.node("tile", [x], repeats=repeats) if x.rank else x


@rule("constant_pad_nd")
def constant_pad(b: Builder, out: Spec, x: Value, amounts: Sequence[int], value: Operand) -> Value:
    value = fitting(b, value, out.dtype)
    rest = [0] * (x.rank - len(amounts) // 2)
    before, after = rest + list(amounts[::2])[::-1], rest + list(amounts[1::2])[::-1]
    for dim, extent in enumerate(x.shape):
        first = max(-before[dim], 0)
        x = b.slice(x, dim, first, max(extent - first + min(after[dim], 0), 0))
    if x.size == 0:
        return b.full(out, value)
    padding = [max(n, 0) for pair in zip(before, after, strict=True) for n in pair]
    # Only a border of the default zeros can become part of a convolution.
    zero = not isinstance(value, Value) and value == 0 and math.copysign(1, value) > 0
    return b.node("pad", [x] if zero else [x, b.cast(value, x.dtype)], padding=padding)


@rule("pixel_shuffle")
def pixel_shuffle(b: Builder, out: Spec, x: Value, factor: int) -> Value:
    """The graph's depth_to_space is for NHWC, and would take three moves in place of one."""
    blocks = b.reshape(x, (math.prod(out.shape[:-2]), factor, factor, *x.shape[-2:]))
    return b.reshape(b.permute(blocks, (0, 3, 1, 4, 2)), out.shape)
