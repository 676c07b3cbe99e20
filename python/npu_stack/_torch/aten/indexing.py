# SPDX-License-Identifier: MIT
"""Operators that read elements at places that are data. A bad index fails the job."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from .builder import Builder, Spec, Value, require
from .rules import rule


@rule("embedding")
def embedding(b: Builder, out: Spec, table: Value, indices: Value, *_: object) -> Value:
    return b.reshape(b.take(table, 0, indices), out.shape)


@rule("index_select")
def index_select(b: Builder, out: Spec, x: Value, dim: int, indices: Value) -> Value:
    return b.take(b.reshape(x, x.shape or [1]), dim, indices)


@rule("gather")
def gather(b: Builder, out: Spec, x: Value, dim: int, indices: Value, *_: object) -> Value:
    x, indices = b.reshape(x, x.shape or [1]), b.reshape(indices, indices.shape or [1])
    return b.node("gather_elements", [x, indices], axis=dim)


def from_either_end(b: Builder, indices: Value, extent: int) -> Value:
    require(indices.dtype in (torch.int32, torch.int64), "a mask makes the shape depend on data")
    return b.node("wrap_indices", [b.cast(indices, torch.int64), b.cast(extent, torch.int64)])


def index_tuples(b: Builder, x: Value, given: Mapping[int, Value]) -> tuple[Value, int]:
    """The indices for these dimensions, stacked, and where their shape stands in `x[indices]`.

    That is where the indexed dimensions did if those are neighbours, and otherwise first.
    """
    require(given, "it has no index")
    indices = [from_either_end(b, each, x.shape[d]) for d, each in given.items()]
    shape = np.broadcast_shapes(*(each.shape for each in indices))
    tuples = b.concat([b.reshape(b.expand(each, shape), (*shape, 1)) for each in indices], -1)
    return tuples, min(given) if max(given) - min(given) < len(given) else 0


@rule("index.Tensor _unsafe_index.Tensor")
def index(b: Builder, out: Spec, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {d: each for d, each in enumerate(indices) if each}
    tuples, place = index_tuples(b, x, given)
    if len(given) == 1:
        return b.reshape(b.take(x, place, tuples), out.shape)
    x = b.permute(x, [*given, *(d for d in range(x.rank) if d not in given)])
    picked = b.node("gather_nd", [x, tuples])
    others = list(range(tuples.rank - 1, picked.rank))
    return b.permute(picked, [*others[:place], *range(tuples.rank - 1), *others[place:]])
