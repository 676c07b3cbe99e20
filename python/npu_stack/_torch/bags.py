# SPDX-License-Identifier: MIT
"""nn.EmbeddingBag in eager mode, as other operators."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from .aten import TYPES
from .fallback import on_cpu

_aten = torch.library.Library("aten", "IMPL")
_SUM, _MEAN, _MAX = range(3)


def register() -> None:
    for name in ("_embedding_bag", "_embedding_bag_forward_only"):
        kernel = functools.partial(_embedding_bag, getattr(torch.ops.aten, name).default)
        _aten.impl(name, torch._disable_dynamo(kernel), "PrivateUse1")


def _covers(offsets: Tensor, count: int, has_end: bool) -> bool:
    """Whether each index is in exactly one bag."""
    bounds = offsets.tolist() + ([] if has_end else [count])
    return len(bounds) > 1 and (bounds[0], bounds[-1]) == (0, count) and bounds == sorted(bounds)


def _embedding_bag(
    operator: Any,
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    by_frequency: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    weights: Tensor | None = None,
    has_end: bool = False,
    padding: int = -1,
) -> Any:
    """Also gives the backward pass each index's bag, and each bag's size and greatest rows."""
    dtype = torch.promote_types(indices.dtype, offsets.dtype)
    if not (
        (table.dim(), indices.dim(), offsets.dim()) == (2, 1, 1)
        and table.is_floating_point()
        and table.dtype in TYPES
        and {indices.dtype, offsets.dtype} <= {torch.int32, torch.int64}
        and mode in (_SUM, _MEAN, _MAX)
        and (weights is None or (weights.shape, weights.dtype) == (indices.shape, table.dtype))
        and (weights is None or mode == _SUM)
        and _covers(offsets, len(indices), has_end)
    ):
        options = by_frequency, mode, sparse, weights, has_end, padding
        return on_cpu(operator, table, indices, offsets, *options)
    places = torch.arange(len(indices), dtype=dtype, device=table.device)
    starts = offsets[: len(offsets) - has_end].to(dtype)
    bag = torch.bucketize(places, starts[1:], right=True, out_int32=dtype == torch.int32)
    rows, kept = table.index_select(0, indices), indices != padding
    sizes = torch.zeros_like(starts).index_add_(0, bag, kept.to(dtype))
    bags = table.new_zeros(len(starts), table.shape[1])
    if mode == _MAX:
        if len(indices) == 0:
            return bags, bag, sizes, bags.to(dtype)
        best = _first_maxima(rows, kept, bag, len(starts))
        empty = sizes[:, None] == 0
        sources = indices[best].masked_fill_(empty, 0).to(dtype)
        return rows.gather(0, best).masked_fill_(empty, 0), bag, sizes, sources
    rows = rows if weights is None else rows * weights[:, None]
    bags.index_add_(0, bag, rows.masked_fill_(~kept[:, None], 0))
    return bags / sizes.clamp(min=1)[:, None] if mode == _MEAN else bags, bag, sizes, sizes.clone()


def _first_maxima(rows: Tensor, kept: Tensor, bag: Tensor, count: int) -> Tensor:
    """For each bag and column, a place among the rows. Only a bag's first NaN can win."""
    last = len(rows) - 1
    places = torch.arange(len(rows), device=rows.device)[:, None]

    def earliest(chosen: Tensor) -> Tensor:
        result = places.new_full((count, chosen.shape[1]), last)
        return result.index_reduce_(0, bag, places.where(chosen & kept[:, None], last), "amin")

    is_first = earliest(kept[:, None])[bag] == places
    keys = torch.where(rows.isnan(), torch.where(is_first, math.inf, -math.inf), rows)
    keys.masked_fill_(~kept[:, None], -math.inf)
    greatest = keys.new_full((count, keys.shape[1]), -math.inf).index_reduce_(0, bag, keys, "amax")
    return earliest(keys == greatest[bag])
