# SPDX-License-Identifier: MIT
"""Operators that move elements to or from places that are data. A bad index fails the job."""

from collections.abc import Sequence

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


def _from_either_end(b: Builder, indices: Value, extent: int) -> Value:
    require(indices.dtype in (torch.int32, torch.int64), "a mask makes the shape depend on data")
    return b.node("wrap_indices", [b.cast(indices, torch.int64), b.cast(extent, torch.int64)])


@rule("index.Tensor _unsafe_index.Tensor")
def index(b: Builder, out: Spec, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {d: _from_either_end(b, each, x.shape[d]) for d, each in enumerate(indices) if each}
    dims = list(given)
    require(dims, "it has no index")
    if len(dims) == 1:
        return b.reshape(b.take(x, dims[0], given[dims[0]]), out.shape)
    shape = np.broadcast_shapes(*(each.shape for each in given.values()))
    tuples = b.concat([b.reshape(b.expand(i, shape), (*shape, 1)) for i in given.values()], -1)
    x = b.permute(x, dims + [d for d in range(x.rank) if d not in given])
    picked = b.node("gather_nd", [x, tuples])
    # The indices' dimensions stand where the indexed ones did if those are neighbours, else first.
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    others = list(range(len(shape), picked.rank))
    return b.permute(picked, [*others[:place], *range(len(shape)), *others[place:]])


@rule("index_copy")
def index_copy(b: Builder, out: Spec, x: Value, dim: int, indices: Value, source: Value) -> Value:
    if indices.size == 0:
        return x
    x, source = b.reshape(x, x.shape or [1]), b.reshape(source, source.shape or [1])
    return b.node("scatter", [x, b.reshape(indices, [indices.size]), source], axis=dim)


@rule("index_put")
def index_put(
    b: Builder, out: Spec, x: Value, indices: Sequence[Value | None], source: Value, adds: bool
) -> Value:
    given = [(d, each) for d, each in enumerate(indices) if each]
    require(len(given) == 1 and not adds, "it accumulates, or has several indices")
    dim, places = given[0]
    if places.dtype == torch.bool and source.size == 1:
        mask = b.reshape(places, places.shape + (1,) * (x.rank - dim - places.rank))
        return b.select(mask, b.reshape(b.cast(source, x.dtype), ()), x)
    places = _from_either_end(b, places, x.shape[dim])
    before, after = x.shape[:dim], x.shape[dim + 1 :]
    shape = before + places.shape + after
    source = b.expand(b.reshape(source, source.shape[-len(shape) :] if shape else ()), shape)
    source = b.reshape(b.cast(source, x.dtype), (*before, places.size, *after))
    return index_copy(b, out, x, dim, places, source)
