# SPDX-License-Identifier: MIT
"""Eager operators whose result has a size that depends on the data.

A job gives a result of the greatest size, and its count. The host waits for that to cut the result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .aten import TYPES
from .fallback import fall_back

_aten = torch.library.Library("aten", "IMPL")
_torchvision = torch.library.Library("torchvision", "IMPL")


def register(library: torch.library.Library) -> None:
    library.define("padded_nonzero(Tensor self) -> (Tensor, Tensor)")
    library.define("padded_nms(Tensor boxes, Tensor scores, Scalar iou) -> (Tensor, Tensor)")
    # The CPU is asked only for the results' types and layouts.
    for key in ("CPU", "Meta"):
        library.impl("padded_nonzero", lambda x: _room(x, x.numel(), x.dim()), key)
        library.impl("padded_nms", lambda boxes, scores, iou: _room(scores, len(scores)), key)
    _aten.impl("nonzero", torch._disable_dynamo(_nonzero), "PrivateUse1")
    _aten.impl("masked_select", torch._disable_dynamo(_masked_select), "PrivateUse1")
    _torchvision.impl("nms", torch._disable_dynamo(_nms), "PrivateUse1")


def _room(like: Tensor, *shape: int) -> tuple[Tensor, Tensor]:
    return like.new_empty(shape, dtype=torch.int64), like.new_empty((), dtype=torch.int64)


def _on_cpu(name: str, operator: Callable[..., Tensor], x: Tensor, *others: Any) -> Tensor:
    """Wrong arguments also come here, so that they get the CPU's error."""
    result = operator(x.cpu(), *(each.cpu() if torch.is_tensor(each) else each for each in others))
    fall_back(name, f"the device has no type {x.dtype} for it, or a tensor is elsewhere")
    return result.to(x.device)


def _nonzero(x: Tensor) -> Tensor:
    if x.dtype not in TYPES:
        return _on_cpu("aten::nonzero", torch.nonzero, x)
    if x.numel() == 0:
        return x.new_empty((0, x.dim()), dtype=torch.int64)
    indices, count = torch.ops.npu_stack.padded_nonzero(x.reshape(x.shape or 1))
    # The copy has the CPU's layout, and lets go of the padding.
    columns: Tensor = indices[: int(count), : x.dim()].T
    return columns.clone(memory_format=torch.contiguous_format).T


def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if x.dtype not in TYPES or mask.dtype != torch.bool or mask.device != x.device:
        return _on_cpu("aten::masked_select", torch.masked_select, x, mask)
    x, mask = (each.reshape(-1) for each in torch.broadcast_tensors(x, mask))
    if x.numel() == 0:
        return x.new_empty(0)
    indices, count = torch.ops.npu_stack.padded_nonzero(mask)
    return x.index_select(0, indices[: int(count), 0])


def _nms(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    fits = scores.dim() == 1 and boxes.shape == (len(scores), 4) and boxes.device == scores.device
    if not fits or {boxes.dtype, scores.dtype} != {torch.float32}:
        return _on_cpu("torchvision::nms", torch.ops.torchvision.nms, boxes, scores, iou)
    if len(scores) == 0:
        return scores.new_empty(0, dtype=torch.int64)
    # The CPU compares fp32 with a double, which is to round that down.
    near = np.float32(iou)
    below = near if float(near) <= iou else np.nextafter(near, np.float32(-np.inf))
    indices, count = torch.ops.npu_stack.padded_nms(boxes, scores, float(below))
    kept: Tensor = indices[: int(count)]
    return kept.clone()
