# SPDX-License-Identifier: MIT
"""torchvision's operators in eager mode.

The device's kernels are registered before torchvision is imported, if it ever is. So each of its
operators hands over to a twin of ours, whose schema is known, and whose CPU kernel is the original.
"""

import functools
from typing import Any

import torch
from torch import Tensor

_torchvision = torch.library.Library("torchvision", "IMPL")

# The boxes start with their pictures' indices, so under that name a trial call fills them with 0.
_BOXES = "Tensor input, Tensor indices, float scale, int height, int width"
_SCHEMAS = {
    "roi_align": f"({_BOXES}, int ratio, bool aligned) -> Tensor",
    "roi_pool": f"({_BOXES}) -> (Tensor, Tensor)",
    "deform_conv2d": "(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, "
    "int stride_h, int stride_w, int pad_h, int pad_w, int dilation_h, int dilation_w, "
    "int groups, int offset_groups, bool use_mask) -> Tensor",
}


def register(library: torch.library.Library) -> None:
    for name, schema in _SCHEMAS.items():
        library.define(name + schema)
        for key in ("CPU", "Meta"):
            library.impl(name, functools.partial(_original, name), key)
        twin = getattr(torch.ops.npu_stack, name).default
        _torchvision.impl(name, torch._disable_dynamo(functools.partial(twin)), "PrivateUse1")


def _original(name: str, x: Tensor, second: Tensor, *rest: Any) -> Any:
    # torchvision's kernels would read beyond the pictures.
    has_boxes = name.startswith("roi_") and second.is_cpu and second.shape[1:] == (5,)
    if has_boxes and not ((second[:, 0] > -1) & (second[:, 0] < len(x))).all():
        raise IndexError("a box's batch index is out of range")
    return getattr(torch.ops.torchvision, name)(x, second, *rest)
