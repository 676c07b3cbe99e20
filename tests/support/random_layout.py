# SPDX-License-Identifier: MIT
"""Random operators that move elements."""

import numpy as np
from random_graph import MAX_ELEMENTS, require
from random_layers import ALL

ANY = f"{ALL} int32 int64"


def has_room(x, growth):
    return np.prod(x.shape) * growth <= 2 * MAX_ELEMENTS


def any_axis(g, x, extra=0):
    require(x.rank + extra >= 1)
    return g.between(-x.rank - extra, x.rank + extra - 1)


def twin(g, x, shape):
    return g.fresh(x.dtype, shape, x.scale, x.zero_point, constant=g.chance())


def reshape(g, x):
    left, shape = int(np.prod(x.shape)), []
    for _ in range(g.pick(0, 1, 2, 3, 3, 3, 4)):
        shape.append(g.pick(*[n for n in range(1, 50) if left % n == 0]))
        left //= shape[-1]
    shape.append(g.pick(left, -1))
    if g.chance():
        return g.apply("RESHAPE", [x], g.like(x), "Reshape", newShape=shape)
    return g.apply("RESHAPE", [x, g.integers(shape)], g.like(x))


def squeeze(g, x):
    axes = [axis for axis in range(x.rank) if x.shape[axis] == 1 and g.chance()]
    return g.apply("SQUEEZE", [x], g.like(x), "Squeeze", squeezeDims=axes)


def expand_dims(g, x):
    require(x.rank <= 4)
    return g.apply("EXPAND_DIMS", [x, g.integers(any_axis(g, x, 1))], g.like(x))


def transpose(g, x):
    require(x.rank >= 1)
    return g.apply("TRANSPOSE", [x, g.integers(g.rng.permutation(x.rank))], g.like(x))


def concatenation(g, x):
    require(has_room(x, 3))
    axis = any_axis(g, x)
    parts = [x]
    for _ in range(g.between(1, 2)):
        shape = list(x.shape)
        shape[axis] = g.between(1, shape[axis])
        other = twin(g, x, shape)
        if x.dtype == np.uint8 and g.chance():
            other = g.fresh(x.dtype, shape, *g.quantization_for(x.dtype, x.scale))
        parts.insert(g.between(0, len(parts)), g.pick(other, other, x))
    return g.apply("CONCATENATION", parts, g.like(x), "Concatenation", axis=axis)


def pack(g, x):
    require(x.rank <= 4 and has_room(x, 2))
    parts = [twin(g, x, x.shape), x]
    return g.apply("PACK", parts, g.like(x), "Pack", valuesCount=2, axis=any_axis(g, x, 1))


def unpack(g, x):
    axis = any_axis(g, x)
    require(x.shape[axis] <= 20)
    parts = [g.like(x) for _ in range(x.shape[axis])]
    g.apply("UNPACK", [x], parts, "Unpack", num=len(parts), axis=axis)
    return g.pick(*parts)


def split(g, x):
    axis = any_axis(g, x)
    parts = [g.like(x) for _ in range(g.pick(*[n for n in range(1, 6) if x.shape[axis] % n == 0]))]
    g.apply("SPLIT", [g.integers(axis), x], parts, "Split", numSplits=len(parts))
    return g.pick(*parts)


def split_v(g, x):
    axis = any_axis(g, x)
    require(x.shape[axis] > 1)
    first = g.between(1, x.shape[axis] - 1)
    sizes = g.integers([first, g.pick(-1, x.shape[axis] - first)])
    parts = [g.like(x), g.like(x)]
    g.apply("SPLIT_V", [x, sizes, g.integers(axis)], parts, "SplitV", numSplits=2)
    return g.pick(*parts)


def plain_slice(g, x):
    require(1 <= x.rank <= 5)
    begin = [g.between(0, extent // 2) for extent in x.shape]
    size = [g.pick(-1, g.between(1, n - first)) for n, first in zip(x.shape, begin, strict=True)]
    return g.apply("SLICE", [x, g.integers(begin), g.integers(size)], g.like(x))


def strided_slice(g, x):
    require(1 <= x.rank <= 4)
    masks = dict.fromkeys(
        ["beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask"], 0
    )
    terms = []

    def term(begin, end, step, *names):
        for name in names:
            masks[name] |= 1 << len(terms)
        terms.append((begin, end, step))

    skipped = g.pick(0, 0, g.between(1, x.rank))
    if skipped:
        term(0, 0, 1, "ellipsisMask")
    elif g.chance(0.2):
        term(0, 0, 1, "newAxisMask")
    for extent in x.shape[skipped:]:
        low = g.between(0, extent // 3)
        high = g.between(max(low, 2 * extent // 3 - 1), extent - 1)
        if g.chance(0.15):
            term(g.pick(low, low - extent), 0, 1, "shrinkAxisMask")
            continue
        step = g.pick(1, 1, 2, 3, -1, -2)
        begin, end = (low, high + 1) if step > 0 else (high, low - extent - 1)
        ignored = [name for name in ("beginMask", "endMask") if g.chance(0.3)]
        term(g.pick(begin, begin - extent), end, step, *ignored)
    lists = [g.integers(values) for values in zip(*terms, strict=True)]
    return g.apply("STRIDED_SLICE", [x, *lists], g.like(x), "StridedSlice", **masks)


def reverse(g, x):
    return g.apply("REVERSE_V2", [x, g.integers([any_axis(g, x) % x.rank])], g.like(x))


def pad(name):
    def add(g, x):
        require(1 <= x.rank <= 4 and has_room(x, 2))
        spatial = x.rank == 4 and g.chance()
        border = [
            [0, 0] if spatial and axis in (0, 3) else [g.between(0, 2), g.between(0, 2)]
            for axis in range(x.rank)
        ]
        value = [twin(g, x, [])] if name == "PADV2" else []
        return g.apply(name, [x, g.integers(border), *value], g.like(x))

    return add


def mirror_pad(g, x):
    require(x.rank >= 1 and has_room(x, 4))
    mode = g.between(0, 1)
    border = [[g.between(0, min(2, extent - 1 + mode)) for _ in range(2)] for extent in x.shape]
    return g.apply("MIRROR_PAD", [x, g.integers(border)], g.like(x), "MirrorPad", mode=mode)


def tile(g, x):
    multiples = [g.pick(1, 1, 2, 3) for _ in x.shape]
    require(x.rank >= 1 and has_room(x, np.prod(multiples)))
    return g.apply("TILE", [x, g.integers(multiples)], g.like(x))


def broadcast_to(g, x):
    shape = [2, *[g.pick(1, 3) if extent == 1 else extent for extent in x.shape]]
    require(x.rank <= 4 and np.prod(shape) <= MAX_ELEMENTS)
    return g.apply("BROADCAST_TO", [x, g.integers(shape)], g.like(x))


def depth_to_space(g, x):
    require(x.rank == 4)
    block = max(n for n in (1, 2, 3) if x.shape[3] % (n * n) == 0)
    return g.apply("DEPTH_TO_SPACE", [x], g.like(x), "DepthToSpace", blockSize=block)


def space_to_depth(g, x):
    require(x.rank == 4)
    block = max(n for n in (1, 2, 3) if x.shape[1] % n == x.shape[2] % n == 0)
    return g.apply("SPACE_TO_DEPTH", [x], g.like(x), "SpaceToDepth", blockSize=block)


def space_to_batch(g, x):
    require(x.rank in (3, 4) and has_room(x, 3))
    blocks = [g.between(1, 3) for _ in x.shape[2:]]
    border = [[1, -(x.shape[1 + i] + 1) % block] for i, block in enumerate(blocks)]
    return g.apply("SPACE_TO_BATCH_ND", [x, g.integers(blocks), g.integers(border)], g.like(x))


def batch_to_space(g, x):
    require(x.rank in (3, 4))
    blocks, left = [], x.shape[0]
    for _ in x.shape[2:]:
        blocks.append(g.pick(*[n for n in (1, 2, 3) if left % n == 0]))
        left //= blocks[-1]
    crops = [
        [g.between(0, min(1, x.shape[1 + i] - 1)), block - 1] for i, block in enumerate(blocks)
    ]
    return g.apply("BATCH_TO_SPACE_ND", [x, g.integers(blocks), g.integers(crops)], g.like(x))


def gather(g, x):
    axis = any_axis(g, x) % x.rank
    batch = g.between(0, axis)
    shape = [*x.shape[:batch], *[g.between(1, 4) for _ in range(g.between(0, 2))]]
    require(x.rank <= 4 and has_room(x, 16 / x.shape[axis]))
    values = g.rng.integers(0, x.shape[axis], shape)
    indices = g.fresh(g.pick(np.int32, np.int64), shape, values=values, constant=g.chance())
    return g.apply("GATHER", [x, indices], g.like(x), "Gather", axis=axis, batchDims=batch)


def tuples(g, count, extents):
    values = g.rng.integers(0, extents, [*count, len(extents)])
    return g.fresh(np.int32, values.shape, values=values, constant=g.chance())


def gather_nd(g, x):
    require(x.rank >= 1 and has_room(x, 6))
    indices = tuples(g, g.pick([], [3], [2, 3]), x.shape[: g.between(1, x.rank)])
    return g.apply("GATHER_ND", [x, indices], g.like(x))


def scatter_nd(g, x):
    require(1 <= x.rank <= 4 and has_room(x, 9 / x.shape[0]))
    extents = [g.between(1, 3) for _ in range(g.between(1, 2))]
    shape = g.integers([*extents, *x.shape[1:]])
    return g.apply("SCATTER_ND", [tuples(g, x.shape[:1], extents), x, shape], g.like(x))


def embedding_lookup(g, x):
    require(x.rank >= 2 and has_room(x, 5 / x.shape[0]))
    indices = g.fresh(np.int32, [5], values=g.rng.integers(0, x.shape[0], 5))
    return g.apply("EMBEDDING_LOOKUP", [indices, x], g.like(x))


def shape_of(g, x):
    require(x.rank >= 1)
    return g.apply("SHAPE", [x], g.tensor(np.int32), "Shape", outType=2)


def flatten_by_shape(g, x):
    """As converters write x.reshape(x.shape[0], -1) for a free batch size."""
    bounds = [g.integers([value]) for value in (0, 1, 1)]
    batch = g.apply(
        "STRIDED_SLICE",
        [shape_of(g, x), *bounds],
        g.tensor(np.int32),
        "StridedSlice",
        shrinkAxisMask=1,
    )
    shape = g.apply("PACK", [batch, g.integers(-1)], g.tensor(np.int32), "Pack", valuesCount=2)
    return g.apply("RESHAPE", [x, shape], g.like(x))


def fill(g, x):
    return g.apply("FILL", [shape_of(g, x), g.fresh(x.dtype, [])], g.like(x))


def axes_of(g, x):
    require(x.rank >= 1)
    rank = g.apply("RANK", [x], g.tensor(np.int32))
    return g.apply("RANGE", [g.integers(0), rank, g.integers(g.between(1, 2))], g.tensor(np.int32))


LAYOUT = {
    "BATCH_TO_SPACE_ND": (batch_to_space, "float32 uint8 int8 int32"),
    "BROADCAST_TO": (broadcast_to, ANY),
    "CONCATENATION": (concatenation, f"{ANY} bool"),
    "DEPTH_TO_SPACE": (depth_to_space, "float32 uint8 int8 int32"),
    "EMBEDDING_LOOKUP": (embedding_lookup, "float32"),
    "EXPAND_DIMS": (expand_dims, ANY),
    "FILL": (fill, "float32 int32"),
    "GATHER": (gather, f"{ANY} bool"),
    "GATHER_ND": (gather_nd, ANY),
    "MIRROR_PAD": (mirror_pad, ANY),
    "PACK": (pack, ANY),
    "PAD": (pad("PAD"), ANY),
    "PADV2": (pad("PADV2"), ANY),
    "RANGE": (axes_of, "float32"),
    "RANK": (axes_of, "int8"),
    "RESHAPE": (reshape, f"{ANY} bool"),
    "REVERSE_V2": (reverse, ANY),
    "SCATTER_ND": (scatter_nd, "float32 uint8 int8 int32 int64"),
    "SHAPE": (flatten_by_shape, ANY),
    "SLICE": (plain_slice, ANY),
    "SPACE_TO_BATCH_ND": (space_to_batch, "float32 uint8 int8 int32"),
    "SPACE_TO_DEPTH": (space_to_depth, "float32 uint8 int8 int32"),
    "SPLIT": (split, f"{ALL} int32"),
    "SPLIT_V": (split_v, ANY),
    "SQUEEZE": (squeeze, ANY),
    "STRIDED_SLICE": (strided_slice, f"{ANY} bool"),
    "TILE": (tile, "float32 uint8 int8 int32 int64 bool"),
    "TRANSPOSE": (transpose, f"{ANY} bool"),
    "UNPACK": (unpack, f"{ALL} int32"),
    "ZEROS_LIKE": (lambda g, x: g.apply("ZEROS_LIKE", [x], g.like(x)), "float32 int32 int64"),
}
