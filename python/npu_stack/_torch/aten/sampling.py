# SPDX-License-Identifier: MIT
"""Reading pictures at places that are data."""

import torch

from .builder import Builder, Spec, Value, require
from .rules import rule

_MODES = ("linear", "nearest", "cubic")
_OUTSIDE = ("zeros", "border", "reflection")


@rule("grid_sampler_2d grid_sampler_3d")
def grid_sampler(
    b: Builder, out: Spec, x: Value, grid: Value, mode: int, padding: int, corners: bool
) -> Value:
    require(0 <= mode < len(_MODES) and 0 <= padding < len(_OUTSIDE), "it has an unknown mode")
    require(x.dtype == torch.float32, "the CPU rounds its positions to that type")
    return b.node(
        "grid_sample",
        [x, grid],
        mode=_MODES[mode],
        outside=_OUTSIDE[padding],
        align_corners=int(corners),
        pad_positions=int(_MODES[mode] != "cubic"),
        # The CPU has one kernel for pictures and another for volumes, which differ in this.
        not_finite="beyond" if x.rank == 5 and _MODES[mode] != "cubic" else "nan",
    )


@rule("torchvision::roi_align")
def roi_align(
    b: Builder,
    out: Spec,
    x: Value,
    rois: Value,
    scale: float,
    height: int,
    width: int,
    ratio: int,
    aligned: bool,
) -> Value:
    pictures = b.cast(b.reshape(b.slice(rois, 1, 0, 1), rois.shape[:1]), torch.int64)
    return b.node(
        "roi_align",
        [x, b.slice(rois, 1, 1, 4), pictures],
        size=[height, width],
        scale=scale,
        sampling_ratio=max(ratio, 0),
        half_pixel=int(aligned),
    )
