# SPDX-License-Identifier: MIT
"""Operators that move elements to places known at compile time."""

import itertools
from collections.abc import Sequence

from .builder import Builder, Operand, Value, with_item
from .draft import Spec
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
    return x.permute(dims)


@rule(_views("transpose.int t"))
def transpose(b: Builder, out: Spec, x: Value, first: int = 0, second: int = -1) -> Value:
    if x.rank < 2:
        return x
    return x.permute(with_item(with_item(range(x.rank), first, second), second, first))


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
    pieces = [b.slice(x, dim, 0, first)]
    for index in range(count - 1 if step > 1 else 0):
        pieces += [
            b.slice(part, dim, index, 1),
            b.slice(x, dim, first + index * step + 1, step - 1),
        ]
    rest = first + (count - 1) * step + 1
    pieces.append(b.slice(part, dim, count - 1, 1) if step > 1 else part)
    return cat(b, out, [*pieces, b.slice(x, dim, rest, x.shape[dim] - rest)], dim)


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
    return b.pad(x, [max(n, 0) for n in before], [max(n, 0) for n in after], value)


@rule("pixel_shuffle")
def pixel_shuffle(b: Builder, out: Spec, x: Value, factor: int) -> Value:
    channels, height, width = out.shape[-3], *x.shape[-2:]
    pictures = x.size // (x.shape[-3] * height * width)
    blocks = b.reshape(x, (pictures, channels, factor, factor, height, width))
    return b.reshape(blocks.permute((0, 1, 4, 2, 5, 3)), out.shape)
