# SPDX-License-Identifier: MIT
"""Convolution and pooling."""

import math
from collections.abc import Callable, Sequence

import torch

from .builder import Builder, Value
from .draft import Attribute, Shape, Spec
from .reduction import position_of
from .rules import require, rule

Ints = Sequence[int]

_TO_NHWC = (0, 2, 3, 1)


def _pair(values: Ints | int) -> Shape:
    items = [values] if isinstance(values, int) else values
    return (items[0], items[-1])


def _on_pictures(
    b: Builder, kind: str, inputs: Sequence[Value | None], out: Spec, **attributes: Attribute
) -> Value:
    """A node that takes NHWC for the first input's NCHW, or CHW."""
    x = inputs[0]
    assert x is not None
    pictures = b.reshape(x, (1, *x.shape)[-4:]).permute(_TO_NHWC)
    shape = (1, *out.shape)[-4:]
    spec = Spec(tuple(shape[d] for d in _TO_NHWC), out.dtype)
    return b.node(kind, [pictures, *inputs[1:]], spec, **attributes).permute((0, 3, 1, 2))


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
    stride, padding, dilation = _pair(stride), _pair(padding), _pair(dilation)
    if x.rank == 3:
        x, weight = (b.reshape(v, (*v.shape[:2], 1, v.shape[2])) for v in (x, weight))
        out = Spec((*out.shape[:2], 1, out.shape[2]), out.dtype)
        stride, padding, dilation = (1, stride[1]), (0, padding[1]), (1, dilation[1])
    borders = (padding[0], padding[0], padding[1], padding[1])
    if not transposed:
        inputs = [x, weight.permute(_TO_NHWC), bias]
        return _on_pictures(
            b, "conv_2d", inputs, out, strides=_pair(stride), dilations=dilation, padding=borders
        )
    require(dilation == (1, 1), "a transposed convolution has a dilation")
    ins, outs = x.shape[1] // groups, weight.shape[1]
    parts = [
        _on_pictures(
            b,
            "transpose_conv_2d",
            [
                b.slice(x, 1, group * ins, ins),
                b.slice(weight, 0, group * ins, ins).permute((1, 2, 3, 0)),
                bias and b.slice(bias, 0, group * outs, outs),
            ],
            Spec((out.shape[0], outs, *out.shape[2:]), out.dtype),
            size=out.shape[2:],
            strides=_pair(stride),
            padding=borders,
        )
        for group in range(groups)
    ]
    return b.concat(parts, 1)


def _pool(
    b: Builder,
    kind: str,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    before: Ints,
    **more: Attribute,
) -> Value:
    """The padding after the picture is what the output's size needs, which covers `ceil_mode`."""
    window, stride, before = _pair(window), _pair(stride or window), _pair(before)
    borders: list[int] = []
    for d in (-2, -1):
        reach = (out.shape[d] - 1) * stride[d] + window[d]
        borders += [before[d], max(reach - before[d] - x.shape[d], 0)]
    return _on_pictures(
        b, kind, [x], out, window=window, strides=stride, padding=tuple(borders), **more
    )


@rule("max_pool2d")
def max_pool(
    b: Builder,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    *_: object,
) -> Value:
    require(_pair(dilation) == (1, 1), "its window has a dilation")
    require(x.dtype not in (torch.int32, torch.int64), "the device pools no wide integers")
    return _pool(b, "max_pool_2d", out, x, window, stride, padding, nan="propagate")


@rule("max_pool2d_with_indices")
def max_pool_with_indices(
    b: Builder, out: Spec, x: Value, window: Ints, stride: Ints, padding: Ints, *rest: Ints
) -> list[Value | Callable[[], Value]]:
    values = max_pool(b, out, x, window, stride, padding, *rest)
    sizes, steps = _pair(window), _pair(stride or window)
    return [values, lambda: _places_of_maxima(b, out, x, sizes, steps, _pair(padding))]


def _places_of_maxima(
    b: Builder, out: Spec, x: Value, window: Shape, stride: Shape, before: Shape
) -> Value:
    """Each window's taps are laid out in a row, with the nearest pixel for one in the padding."""
    extents, counts = x.shape[-2:], out.shape[-2:]
    taps = b.reshape(x, (math.prod(x.shape[:-2]), *extents)).move(0, -1)
    taps = Value.of(b.arranged(taps))
    starts = [torch.arange(counts[d], device="cpu") * stride[d] - before[d] for d in (0, 1)]
    for d in (0, 1):
        places = starts[d][:, None] + torch.arange(window[d], device="cpu")
        taps = b.take(taps, d, b.constant(places.clamp(0, extents[d] - 1)))
    taps = b.reshape(taps, (counts[0], window[0], counts[1], window[1], taps.shape[-1]))
    size = math.prod(window)
    taps = b.reshape(taps.permute((0, 2, 1, 3, 4)), (*counts, size, taps.shape[-1]))
    tap = position_of(b, "arg_max", taps, 2)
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
    return b.map("add", b.map("mul", row, extents[1]), column).move(-1, 0)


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
    if counts_padding:
        border = (0,) * (x.rank - 2) + _pair(padding)
        x, padding = b.pad(x, border, border), (0, 0)
        for d, size, step in zip((-2, -1), _pair(window), _pair(stride or window), strict=True):
            x = b.slice(x, d, 0, min(x.shape[d], (out.shape[d] - 1) * step + size))
    return _pool(b, "average_pool_2d", out, x, window, stride, padding)


@rule("_adaptive_avg_pool2d adaptive_avg_pool2d")
def adaptive_avg_pool(b: Builder, out: Spec, x: Value, *_: object) -> Value:
    if x.shape[-2] % out.shape[-2] == x.shape[-1] % out.shape[-1] == 0:
        window = (x.shape[-2] // out.shape[-2], x.shape[-1] // out.shape[-1])
        return _pool(b, "average_pool_2d", out, x, window, window, (0, 0))
    for d in (-2, -1):
        old, new = x.shape[d], out.shape[d]
        spans = [(i * old // new, math.ceil((i + 1) * old / new)) for i in range(new)]
        x = b.concat([b.reduce("mean", b.slice(x, d, lo, hi - lo), [d]) for lo, hi in spans], d)
    return x
