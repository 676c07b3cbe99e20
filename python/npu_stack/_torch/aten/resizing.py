# SPDX-License-Identifier: MIT
"""Resizing. Where each new pixel lies among the old is worked out here, just as the CPU does it."""

import functools
from collections.abc import Sequence

import torch

from ..._graph import Attribute
from .builder import Builder, Spec, Value, require
from .rules import rule

_POSITIONS_PER_PIXEL = 2**32


def _scales(x: Value, arguments: Sequence[object]) -> list[float | None]:
    """An operator has one argument for each spatial dimension, or a list for them all."""
    if isinstance(arguments[0], Sequence):
        arguments = arguments[0]
    elif len(arguments) < x.rank - 2:
        arguments = [None] * (x.rank - 2)
    return [scale if isinstance(scale, float) and scale > 0 else None for scale in arguments]


def nearest(name: str, b: Builder, out: Spec, x: Value, size: object, *scales: object) -> Value:
    """The CPU has kernels that round differently, and chooses by size and layout. So for each
    dimension, it is given a picture whose pixels are their own place along that.
    """
    channels = min(x.shape[1], 4) if out.channels_last else 1
    ramps = [torch.arange(n, dtype=torch.float32, device="cpu") for n in x.shape[2:]]
    require(max(x.shape[2:]) <= 2**24, "it has a side of more than 2^24 pixels")
    places = torch.stack(torch.meshgrid(*ramps, indexing="ij"))
    pictures = places[..., None].expand(*places.shape, channels).contiguous().movedim(-1, 1)
    picked = getattr(torch.ops.aten, name).default(pictures, out.shape[2:], *_scales(x, scales))
    for d, ramp in reversed(list(enumerate(ramps))):
        sources = picked[d, 0][tuple(slice(None) if i == d else 0 for i in range(len(ramps)))]
        if not torch.equal(sources, ramp):
            x = b.node("resample", [x], axis=d + 2, positions=_positions(sources), filter="nearest")
    return x


def _step(old: int, new: int, scale: float | None, corners: bool) -> float:
    """Between the new pixels, in fp32."""
    if corners:
        step = (old - 1) / (new - 1) if new > 1 else 0
    else:
        step = 1 / scale if scale else old / new
    return float(torch.tensor(step, dtype=torch.float32, device="cpu"))


def _positions(places: torch.Tensor) -> list[int]:
    return [round(place * _POSITIONS_PER_PIXEL) for place in places.tolist()]


def interpolated(
    filter: str,
    antialias: bool,
    b: Builder,
    out: Spec,
    x: Value,
    size: object,
    corners: bool,
    *scales: object,
) -> Value:
    require(x.dtype.is_floating_point, "the device interpolates floats only")
    x = b.cast(x, torch.float32)
    for axis, scale in reversed(list(enumerate(_scales(x, scales), 2))):
        old, new = x.shape[axis], out.shape[axis]
        step = _step(old, new, scale, corners)
        indices = torch.arange(new, dtype=torch.float64, device="cpu")
        how: dict[str, Attribute] = {"axis": axis, "filter": filter}
        if antialias:
            if old == new:
                continue
            places = ((indices + 0.5) * step).float() - 0.5
            how |= {"width": max(step, 1.0), "coefficient": -0.5, "exclude_outside": True}
        elif filter == "linear" and old == new:
            # Both taps are the pixel itself, and the second's weight of 0 spoils an infinity.
            x = b.map("add", x, b.map("mul", x, 0.0))
            continue
        else:
            places = (indices * step if corners else (indices + 0.5) * step - 0.5).float()
            places = places.clamp(min=0) if filter == "linear" else places
        x = b.node("resample", [x], positions=_positions(places), **how)
    return x


for _count in "123":
    for _name in (f"upsample_nearest{_count}d", f"_upsample_nearest_exact{_count}d"):
        rule(f"{_name} {_name}.vec")(functools.partial(nearest, _name))
for _name in (
    *("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d"),
    *("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"),
):
    _filter = "cubic" if "cubic" in _name else "linear"
    rule(f"{_name} {_name}.vec")(functools.partial(interpolated, _filter, _name.endswith("_aa")))
