# SPDX-License-Identifier: MIT
"""Eager operators whose result has a size that depends on the data.

A job gives a result of the greatest size, and its count. The host waits for that to cut the result.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .aten import TYPES
from .fallback import on_cpu

_aten = torch.library.Library("aten", "IMPL")
_torchvision = torch.library.Library("torchvision", "IMPL")


def register(library: torch.library.Library) -> None:
    library.define("padded_nonzero(Tensor self) -> (Tensor, Tensor)")
    library.define("padded_nms(Tensor boxes, Tensor scores, Scalar iou) -> (Tensor, Tensor)")
    # The CPU is asked only for the results' types and layouts.
    for key in ("CPU", "Meta"):
        library.impl("padded_nonzero", lambda x: _room(x, x.numel(), x.dim()), key)
        library.impl("padded_nms", lambda boxes, scores, iou: _room(scores, len(scores)), key)
    kernels: dict[str, Any] = {
        "nonzero": _nonzero,
        "masked_select": _masked_select,
        "repeat_interleave.Tensor": _repeat_interleave,
        "bincount": _bincount,
        "_unique": lambda x, sorted=True, inverse=False: _unique(x, sorted, inverse)[:2],
        "_unique2": _unique,
        "unique_dim": _unique_slices,
        "unique_consecutive": _unique_consecutive,
    }
    for name, kernel in kernels.items():
        _aten.impl(name, torch._disable_dynamo(kernel), "PrivateUse1")
    _torchvision.impl("nms", torch._disable_dynamo(_nms), "PrivateUse1")


def _room(like: Tensor, *shape: int) -> tuple[Tensor, Tensor]:
    return like.new_empty(shape, dtype=torch.int64), like.new_empty((), dtype=torch.int64)


def _nonzero(x: Tensor) -> Any:
    if x.dtype not in TYPES:
        return on_cpu(torch.ops.aten.nonzero.default, x)
    if x.numel() == 0:
        return x.new_empty((0, x.dim()), dtype=torch.int64)
    indices, count = torch.ops.npu_stack.padded_nonzero(x.reshape(x.shape or 1))
    # The copy has the CPU's layout, and lets go of the padding.
    columns: Tensor = indices[: int(count), : x.dim()].T
    return columns.clone(memory_format=torch.contiguous_format).T


def _masked_select(x: Tensor, mask: Tensor) -> Any:
    if x.dtype not in TYPES or mask.dtype != torch.bool or mask.device != x.device:
        return on_cpu(torch.ops.aten.masked_select.default, x, mask)
    x, mask = (each.reshape(-1) for each in torch.broadcast_tensors(x, mask))
    if x.numel() == 0:
        return x.new_empty(0)
    indices, count = torch.ops.npu_stack.padded_nonzero(mask)
    return x.index_select(0, indices[: int(count), 0])


def _nms(boxes: Tensor, scores: Tensor, iou: float) -> Any:
    fits = scores.dim() == 1 and boxes.shape == (len(scores), 4) and boxes.device == scores.device
    if not fits or {boxes.dtype, scores.dtype} != {torch.float32}:
        return on_cpu(torch.ops.torchvision.nms.default, boxes, scores, iou)
    if len(scores) == 0:
        return scores.new_empty(0, dtype=torch.int64)
    # The CPU compares fp32 with a double, which is to round that down.
    near = np.float32(iou)
    below = near if float(near) <= iou else np.nextafter(near, np.float32(-np.inf))
    indices, count = torch.ops.npu_stack.padded_nms(boxes, scores, float(below))
    kept: Tensor = indices[: int(count)]
    return kept.clone()


def _repeat_interleave(repeats: Tensor, *, output_size: int | None = None) -> Any:
    """Each place in `repeats`, as many times as it says."""
    if repeats.dim() == 1 and repeats.dtype in (torch.int32, torch.int64):
        if len(repeats) == 0:
            return torch.empty_like(repeats)
        ends = repeats.cumsum(0)
        total = int(ends[-1])
        if output_size in (None, total) and int(repeats.min()) >= 0:
            places = torch.arange(total, device=repeats.device)
            return torch.bucketize(places, ends, right=True, out_int32=repeats.dtype == torch.int32)
    return on_cpu(torch.ops.aten.repeat_interleave.Tensor, repeats, output_size=output_size)


def _bincount(x: Tensor, weights: Tensor | None = None, least: int = 0) -> Any:
    whole = x.dtype in TYPES and not x.is_floating_point() and x.dtype != torch.bool
    # Weights of any other type are summed in float64.
    weighs = weights is None or (weights.shape, weights.dtype) == (x.shape, torch.float32)
    if whole and weighs and x.dim() == 1 and least >= 0:
        if len(x) == 0:
            return x.new_zeros(least, dtype=torch.int64)
        low, high = map(int, x.aminmax())
        if low >= 0 and high < torch.iinfo(torch.int32).max:
            terms = torch.ones_like(x, dtype=torch.int64) if weights is None else weights
            return terms.new_zeros(max(high + 1, least)).index_add_(0, x.long(), terms)
    return on_cpu(torch.ops.aten.bincount.default, x, weights, least)


def _runs(rows: Tensor, order: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """Of equal rows that are neighbours in that order: one of each, each row's run, their sizes."""
    rows = rows if order is None else rows.index_select(0, order)
    differs = (rows[1:] != rows[:-1]).any(1)
    begins = torch.cat([differs.new_ones(1), differs])
    starts, runs = begins.nonzero()[:, 0], begins.cumsum(0) - 1
    runs = runs if order is None else torch.empty_like(runs).index_copy_(0, order, runs)
    return rows.index_select(0, starts), runs, starts.diff(append=starts.new_full([1], len(rows)))


def _distinct(x: Tensor, dim: int | None, *, sorts: bool) -> tuple[Tensor, Tensor, Tensor]:
    slices = x.flatten() if dim is None else x.movedim(dim, 0)
    rows, order = slices.reshape(len(slices), -1), None
    for column in reversed(rows.unbind(1)) if sorts else ():
        step = (column if order is None else column[order]).argsort(stable=True)
        order = step if order is None else order[step]
    rows, runs, sizes = _runs(rows, order)
    slices = rows.view(len(rows), *slices.shape[1:])
    if dim is None:
        return slices, runs.view(x.shape), sizes
    return slices.movedim(0, dim), runs, sizes


def _asked(results: tuple[Tensor, ...], inverse: bool, counts: bool) -> tuple[Tensor, ...]:
    values, runs, sizes = results
    return values, runs if inverse else runs.new_empty(0), sizes if counts else runs.new_empty(0)


def _is_plain(x: Tensor, dim: int | None = None) -> bool:
    return x.dtype in TYPES and x.numel() > 0 and (dim is None or -x.dim() <= dim < x.dim())


def _unique(x: Tensor, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    if not _is_plain(x):
        return on_cpu(torch.ops.aten._unique2.default, x, sorted, inverse, counts)
    return _asked(_distinct(x, None, sorts=True), inverse, counts)


def _unique_slices(x: Tensor, dim: int, *options: bool) -> Any:
    """Along a dimension, the CPU gives all three results whichever are asked for."""
    if not _is_plain(x, dim):
        return on_cpu(torch.ops.aten.unique_dim.default, x, dim, *options)
    return _distinct(x, dim, sorts=True)


def _unique_consecutive(
    x: Tensor, inverse: bool = False, counts: bool = False, dim: int | None = None
) -> Any:
    if not _is_plain(x, dim):
        return on_cpu(torch.ops.aten.unique_consecutive.default, x, inverse, counts, dim)
    results = _distinct(x, dim, sorts=False)
    return results if dim is not None and x.dim() > 1 else _asked(results, inverse, counts)
