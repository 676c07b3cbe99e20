# SPDX-License-Identifier: MIT
"""Convolution and pooling."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..._graph import Attribute
from .builder import Builder, Shape, Spec, Value, require, with_item
from .rules import Results, rule

Ints = Sequence[int]


def _pair(values: Ints | int) -> Shape:
    items = [values] if isinstance(values, int) else values
    return (items[0], items[-1])


def _borders(padding: Ints) -> list[int]:
    return [n for n in padding for _ in ("before", "after")]


@rule("convolution _convolution")
def convolution(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    *_: object,
) -> Value:
    require(x.rank <= 4, "the device convolves in one or two dimensions")
    require(x.dtype.is_floating_point, "the device convolves floats only")
    stride, padding, dilation = (_pair(n)[: x.rank - 2] for n in (stride, padding, dilation))
    inputs = [x, weight, bias]
    window = {"strides": stride, "dilations": dilation, "padding": _borders(padding)}
    if not transposed:
        return b.node("convolution", inputs, **window)
    return b.node("transposed_convolution", inputs, size=out.shape[2:], groups=groups, **window)


def _pool(
    b: Builder, kind: str, x: Value, window: Ints, stride: Ints, padding: Ints, **more: Attribute
) -> Value:
    """x may have no batch dimension."""
    more |= {"strides": _pair(stride or window), "padding": _borders(_pair(padding))}
    return b.node(kind, [b.reshape(x, (1, *x.shape)[-4:])], window=_pair(window), **more)


@rule("max_pool2d")
def max_pool(
    b: Builder,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Value:
    require(_pair(dilation) == (1, 1), "its window has a dilation")
    require(x.dtype not in (torch.int32, torch.int64), "the device pools no wide integers")
    return _pool(b, "max_pool", x, window, stride, padding, ceil_mode=ceil_mode, nan="propagate")


@rule("max_pool2d_with_indices")
def max_pool_with_indices(
    b: Builder, out: Spec, x: Value, window: Ints, stride: Ints, padding: Ints, *rest: Any
) -> Results:
    values = max_pool(b, out, x, window, stride, padding, *rest)
    sizes, steps = _pair(window), _pair(stride or window)
    return [values, lambda: _places_of_maxima(b, out, x, sizes, steps, _pair(padding))]


def _places_of_maxima(
    b: Builder, out: Spec, x: Value, window: Shape, stride: Shape, before: Shape
) -> Value:
    """Each window's taps are laid out in a row, with the nearest pixel for one in the padding."""
    extents, counts = x.shape[-2:], out.shape[-2:]
    taps = b.move(b.reshape(x, (math.prod(x.shape[:-2]), *extents)), 0, -1)
    starts = [torch.arange(counts[d], device="cpu") * stride[d] - before[d] for d in (0, 1)]
    for d in (0, 1):
        places = starts[d][:, None] + torch.arange(window[d], device="cpu")
        taps = b.take(taps, d, b.constant(places.clamp(0, extents[d] - 1)))
    taps = b.reshape(taps, (counts[0], window[0], counts[1], window[1], taps.shape[-1]))
    size = math.prod(window)
    taps = b.reshape(b.move(taps, 2, 1), (*counts, size, taps.shape[-1]))
    tap = b.reshape(b.node("arg_max", [taps], axis=2, nan="propagate"), with_item(taps.shape, 2, 1))
    if x.dtype.is_floating_point:
        # Of several NaNs, a pool takes the last.
        order = b.along(b.iota(size, torch.int32), 2, 4)
        last = b.reduce("reduce_max", b.select(b.test("not_equal", taps, taps), order, -1), [2])
        tap = b.map("maximum", tap, b.cast(last, torch.int64))
    row, column = (
        b.map("add", b.map(kind, tap, window[1]), b.along(b.constant(starts[d]), d, 4))
        for d, kind in enumerate(("floor_div", "floor_mod"))
    )
    row, column = (
        b.map("minimum", b.map("maximum", n, 0), extent - 1)
        for n, extent in zip((row, column), extents, strict=True)
    )
    return b.move(b.map("add", b.map("mul", row, extents[1]), column), -1, 0)


@rule("avg_pool2d")
def avg_pool(
    b: Builder,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Value:
    require(divisor is None, "it has a divisor of its own")
    counting = {"ceil_mode": ceil_mode, "count_padding": counts_padding}
    return _pool(b, "average_pool", x, window, stride, padding, **counting)


@rule("_adaptive_avg_pool2d adaptive_avg_pool2d")
def adaptive_avg_pool(b: Builder, out: Spec, x: Value, *_: object) -> Value:
    if x.shape[-2] % out.shape[-2] == x.shape[-1] % out.shape[-1] == 0:
        window = (x.shape[-2] // out.shape[-2], x.shape[-1] // out.shape[-1])
        return _pool(b, "average_pool", x, window, window, (0, 0))
    for d in (-2, -1):
        old, new = x.shape[d], out.shape[d]
        spans = [(i * old // new, math.ceil((i + 1) * old / new)) for i in range(new)]
        x = b.concat([b.reduce("mean", b.slice(x, d, lo, hi - lo), [d]) for lo, hi in spans], d)
    return x
