# SPDX-License-Identifier: MIT
"""Convolution, pooling and resizing."""

import math
from collections.abc import Sequence

import torch

from .builder import Builder, Value
from .draft import Attribute, Shape, Spec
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
    b: Builder, kind: str, out: Spec, x: Value, window: Ints, stride: Ints, before: Ints
) -> Value:
    """The padding after the picture is what the output's size needs, which covers `ceil_mode`."""
    window, stride, before = _pair(window), _pair(stride or window), _pair(before)
    borders: list[int] = []
    for d in (-2, -1):
        reach = (out.shape[d] - 1) * stride[d] + window[d]
        borders += [before[d], max(reach - before[d] - x.shape[d], 0)]
    return _on_pictures(b, kind, [x], out, window=window, strides=stride, padding=tuple(borders))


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
    return _pool(b, "max_pool_2d", out, x, window, stride, padding)


@rule("max_pool2d_with_indices")
def max_pool_with_indices(b: Builder, out: Spec, x: Value, *rest: Ints) -> list[Value | None]:
    return [max_pool(b, out, x, *rest), None]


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


def _scales(arguments: Sequence[object]) -> Sequence[object]:
    """Of the last two dimensions. An operator has one argument for each, or a list for both."""
    if len(arguments) == 2:
        return arguments
    return arguments[0] if isinstance(arguments[0], Sequence) else (None, None)


@rule("upsample_nearest2d upsample_nearest2d.vec")
def upsample_nearest(b: Builder, out: Spec, x: Value, size: object, *scales: object) -> Value:
    for d, scale in zip((2, 3), _scales(scales), strict=True):
        old, new = x.shape[d], out.shape[d]
        if new != old:
            step = 1 / scale if isinstance(scale, float) and new != 2 * old else old / new
            places = (torch.arange(new, dtype=torch.float32, device="cpu") * step).int()
            x = b.take(x, d, b.constant(places.clamp(max=old - 1)))
    return x


@rule("upsample_bilinear2d upsample_bilinear2d.vec")
def upsample_bilinear(
    b: Builder, out: Spec, x: Value, size: object, corners: bool, *scales: object
) -> Value:
    require(x.dtype.is_floating_point, "the device interpolates floats only")
    for d, scale in zip((2, 3), _scales(scales), strict=True):
        whole = not isinstance(scale, float) or x.shape[d] * scale == out.shape[d]
        require(corners or whole, "its scale does not give a whole number of pixels")
    return _on_pictures(
        b,
        "resize_bilinear",
        [x],
        out,
        size=out.shape[2:],
        align_corners=int(corners),
        half_pixel_centers=int(not corners),
    )
