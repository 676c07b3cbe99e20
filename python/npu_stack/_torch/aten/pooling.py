# SPDX-License-Identifier: MIT
"""Pools. PyTorch makes those of one dimension from those of two."""

import functools
import math
from typing import Any

from ..._graph import Attribute
from .builder import Builder, Spec, Value
from .picture import Ints, batched, for_axes, steps
from .rules import Results, Rule, rule


def _windows(
    count: int, window: Ints, stride: Ints, padding: Ints, dilation: Ints, ceil_mode: bool
) -> dict[str, Attribute]:
    sliding = steps(count, stride or window, padding, dilation)
    return sliding | {"window": for_axes(count, window), "ceil_mode": ceil_mode}


def _maxima(b: Builder, x: Value, windows: dict[str, Attribute]) -> Results:
    values = b.node("max_pool", [x], nan="propagate", **windows)
    return [values, lambda: b.node("max_pool_indices", [x], nan="propagate", **windows)]


def max_pool_with_indices(
    count: int,
    b: Builder,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Results:
    windows = _windows(count, window, stride, padding, dilation, ceil_mode)
    return _maxima(b, batched(b, x, count), windows)


def max_pool(count: int, *arguments: Any) -> Results:
    return max_pool_with_indices(count, *arguments)[:1]


def adaptive_max_pool(count: int, b: Builder, out: Spec, x: Value, size: object) -> Results:
    return _maxima(b, batched(b, x, count), {"size": out.shape[-count:]})


def avg_pool(
    count: int,
    b: Builder,
    out: Spec,
    x: Value,
    window: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Value:
    windows = _windows(count, window, stride, padding, (1,), ceil_mode)
    windows |= {"count_padding": counts_padding, "divisor": divisor or 0}
    return b.node("average_pool", [batched(b, x, count)], **windows)


def adaptive_avg_pool(count: int, b: Builder, out: Spec, x: Value, size: object) -> Value:
    return b.node("average_pool", [batched(b, x, count)], size=out.shape[-count:])


def max_unpool(count: int, b: Builder, out: Spec, x: Value, indices: Value, *_: object) -> Value:
    planes = math.prod(out.shape[:-count])
    zeros = b.full(Spec((planes, math.prod(out.shape[-count:])), x.dtype), 0)
    rows = [b.reshape(each, (planes, x.size // planes)) for each in (indices, x)]
    return b.node("scatter", [zeros, *rows], axis=1, batch_dims=1)


_RULES: dict[str, Rule] = {
    "_adaptive_avg_pool{0}d adaptive_avg_pool{0}d": adaptive_avg_pool,
    "adaptive_max_pool{0}d": adaptive_max_pool,
    "avg_pool{0}d": avg_pool,
    "max_pool{0}d": max_pool,
    "max_pool{0}d_with_indices": max_pool_with_indices,
    "max_unpool{0}d": max_unpool,
}
for _names, _rule in _RULES.items():
    for _count in (2, 3):
        rule(_names.format(_count))(functools.partial(_rule, _count))
