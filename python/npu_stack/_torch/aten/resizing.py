# SPDX-License-Identifier: MIT
"""Resizing pictures. Which pixels make each new one is worked out here, just as the CPU does it."""

from collections.abc import Sequence

import torch

from .builder import Builder, Spec, Value, require
from .rules import rule


def _scales(arguments: Sequence[object]) -> list[float | None]:
    """Of the last two dimensions. An operator has one argument for each, or a list for both."""
    if len(arguments) == 1:
        arguments = arguments[0] if isinstance(arguments[0], Sequence) else (None, None)
    return [scale if isinstance(scale, float) and scale > 0 else None for scale in arguments]


@rule("upsample_nearest2d upsample_nearest2d.vec")
def upsample_nearest(b: Builder, out: Spec, x: Value, size: object, *scales: object) -> Value:
    """The CPU has two kernels that round differently, and chooses by size and layout. So it is
    given a picture whose pixels are their own row, and one whose pixels are their own column.
    """
    channels = min(x.shape[1], 4) if out.channels_last else 1
    rows, columns = (torch.arange(n, dtype=torch.float32, device="cpu") for n in x.shape[2:])
    ramps = torch.stack(torch.meshgrid(rows, columns, indexing="ij"))
    pictures = ramps[..., None].expand(-1, -1, -1, channels).contiguous().permute(0, 3, 1, 2)
    picked = torch.ops.aten.upsample_nearest2d(pictures, out.shape[2:], *_scales(scales))
    for d, places, ramp in ((2, picked[0, 0, :, 0], rows), (3, picked[1, 0, 0], columns)):
        if not torch.equal(places, ramp):
            x = b.take(x, d, b.constant(places.int()))
    return x


def _positions(old: int, new: int, scale: float | None, corners: bool) -> torch.Tensor:
    """Where each new pixel lies among the old ones, in fp32."""
    places = torch.arange(new, dtype=torch.float64, device="cpu")
    if corners:
        step = (old - 1) / (new - 1) if new > 1 else 0
    else:
        step = 1 / scale if scale else old / new
    rounded = torch.tensor(step, dtype=torch.float32, device="cpu").double()
    return (places * rounded if corners else (places + 0.5) * rounded - 0.5).float().clamp(min=0)


@rule("upsample_bilinear2d upsample_bilinear2d.vec")
def upsample_bilinear(
    b: Builder, out: Spec, x: Value, size: object, corners: bool, *scales: object
) -> Value:
    require(x.dtype.is_floating_point, "the device interpolates floats only")
    # With the channels last, the device moves whole pixels.
    x = b.move(x, 1, -1)
    for d, scale in zip((2, 1), reversed(_scales(scales)), strict=True):
        old, new = x.shape[d], out.shape[d + 1]
        at = _positions(old, new, None if old == new else scale, corners)
        first = at.int().clamp(max=old - 1)
        second = first if old == new else (first + 1).clamp(max=old - 1)
        past = (at - first).clamp(0, 1)
        terms = (
            b.map("mul", b.take(x, d, b.constant(places)), b.along(b.constant(weights), d, 4))
            for places, weights in ((first, 1 - past), (second, past))
        )
        x = b.map("add", *terms)
    return b.move(x, -1, 1)
