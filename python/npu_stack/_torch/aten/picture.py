# SPDX-License-Identifier: MIT
"""Convolutions, their windows as columns, and the layers that only move a picture's pixels."""

import math
from collections.abc import Sequence

from ..._graph import Attribute
from .builder import Builder, Shape, Spec, Value, require
from .rules import rule

Ints = Sequence[int]


def for_axes(count: int, values: Ints | int) -> Shape:
    """One value may stand for all."""
    items = (values,) if isinstance(values, int) else tuple(values)
    return items * count if len(items) == 1 else items


def steps(count: int, stride: Ints, padding: Ints, dilation: Ints = (1,)) -> dict[str, Attribute]:
    """The graph's attributes for a window that slides along `count` axes."""
    return {
        "strides": for_axes(count, stride),
        "dilations": for_axes(count, dilation),
        "padding": [n for n in for_axes(count, padding) for _ in ("before", "after")],
    }


def batched(b: Builder, x: Value, count: int) -> Value:
    """x has `count` spatial dimensions, and may lack that of the batch."""
    return b.reshape(x, (1, *x.shape)[-count - 2 :])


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
    require(x.dtype.is_floating_point, "the device convolves floats only")
    inputs = [x, weight, bias]
    window = steps(x.rank - 2, stride, padding, dilation)
    if not transposed:
        return b.node("convolution", inputs, **window)
    return b.node("transposed_convolution", inputs, size=out.shape[2:], groups=groups, **window)


@rule("im2col")
def image_to_columns(
    b: Builder, out: Spec, x: Value, window: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Value:
    sliding = steps(2, stride, padding, dilation)
    return b.node("image_to_columns", [batched(b, x, 2)], window=for_axes(2, window), **sliding)


@rule("col2im")
def columns_to_image(
    b: Builder,
    out: Spec,
    x: Value,
    size: Ints,
    window: Ints,
    dilation: Ints,
    padding: Ints,
    stride: Ints,
) -> Value:
    sliding = steps(2, stride, padding, dilation) | {"window": for_axes(2, window)}
    return b.node("columns_to_image", [batched(b, x, 1)], size=out.shape[-2:], **sliding)


def _bordered(b: Builder, out: Spec, x: Value, amounts: Ints, mode: str) -> Value:
    """A negative amount cuts pixels off, which the other side's border may still show."""
    rest = [0] * (x.rank - len(amounts) // 2)
    before, after = rest + list(amounts[::2])[::-1], rest + list(amounts[1::2])[::-1]
    padding = [max(n, 0) for pair in zip(before, after, strict=True) for n in pair]
    x = b.node("border", [x], padding=padding, mode=mode)
    for dim, extent in enumerate(out.shape):
        x = b.slice(x, dim, max(-before[dim], 0), extent)
    return x


@rule("reflection_pad1d reflection_pad2d reflection_pad3d")
def reflection_pad(b: Builder, out: Spec, x: Value, amounts: Ints) -> Value:
    return _bordered(b, out, x, amounts, "reflect")


@rule("replication_pad1d replication_pad2d replication_pad3d")
def replication_pad(b: Builder, out: Spec, x: Value, amounts: Ints) -> Value:
    return _bordered(b, out, x, amounts, "edge")


@rule("pixel_unshuffle")
def pixel_unshuffle(b: Builder, out: Spec, x: Value, factor: int) -> Value:
    rows, columns = out.shape[-2:]
    blocks = b.reshape(x, (math.prod(x.shape[:-2]), rows, factor, columns, factor))
    return b.permute(blocks, (0, 2, 4, 1, 3))


@rule("channel_shuffle")
def channel_shuffle(b: Builder, out: Spec, x: Value, groups: int) -> Value:
    batch, channels = x.shape[:2]
    grouped = b.reshape(x, (batch, groups, channels // groups, math.prod(x.shape[2:])))
    return b.move(grouped, 1, 2)
