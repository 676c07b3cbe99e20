# SPDX-License-Identifier: MIT
"""Reading pictures at places that are data."""

import torch

from .builder import Builder, Spec, Value, require
from .picture import Ints, steps
from .rules import Results, rule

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


@rule("affine_grid_generator")
def affine_grid(b: Builder, out: Spec, theta: Value, size: Ints, corners: bool) -> Value:
    return b.node("affine_grid", [theta], size=out.shape[1:-1], align_corners=int(corners))


def _boxes(b: Builder, rois: Value) -> list[Value]:
    """Their corners, and their pictures' indices."""
    pictures = b.cast(b.reshape(b.slice(rois, 1, 0, 1), rois.shape[:1]), torch.int64)
    return [b.slice(rois, 1, 1, 4), pictures]


@rule("torchvision::roi_align npu_stack::roi_align")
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
    return b.node(
        "roi_align",
        [x, *_boxes(b, rois)],
        size=[height, width],
        scale=scale,
        sampling_ratio=max(ratio, 0),
        half_pixel=int(aligned),
    )


@rule("torchvision::roi_pool npu_stack::roi_pool")
def roi_pool(
    b: Builder, out: Spec, x: Value, rois: Value, scale: float, height: int, width: int
) -> Results:
    require(x.dtype == torch.float32, "the CPU rounds its positions to that type")
    return b.results("roi_pool", [x, *_boxes(b, rois)], size=[height, width], scale=scale)


@rule("torchvision::deform_conv2d npu_stack::deform_conv2d")
def deform_conv(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value,
    offset: Value,
    mask: Value,
    bias: Value,
    *numbers: int,
) -> Value:
    require(x.dtype == torch.float32, "the CPU rounds its positions to that type")
    stride, padding, dilation = numbers[0:2], numbers[2:4], numbers[4:6]
    _, offset_groups, has_mask = numbers[6:]
    inputs = [x, weight, offset, bias, mask if has_mask else None]
    window = steps(2, stride, padding, dilation)
    return b.node("deformable_convolution", inputs, offset_groups=offset_groups, **window)
