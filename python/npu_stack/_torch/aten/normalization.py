# SPDX-License-Identifier: MIT
"""Softmax and the norms."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .builder import Builder, Spec, Value, require
from .rules import Results, rule


def _along_last(names: str, kind: str) -> None:
    @rule(names)
    def lower(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
        rows = b.move(b.reshape(x, x.shape or [1]), dim, -1)
        return b.move(b.node(kind, [rows], out.dtype), -1, dim)


_along_last("_softmax", "softmax")
_along_last("_log_softmax", "log_softmax")


@rule("_safe_softmax")
def safe_softmax(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
    x = b.move(b.cast(b.reshape(x, x.shape or [1]), out.dtype), dim, -1)
    seen = b.reduce("reduce_max", b.test("not_equal", x, -torch.inf), [-1])
    return b.move(b.select(seen, b.node("softmax", [x]), 0), -1, dim)


def _inverse_deviation(b: Builder, variance: Value, epsilon: float) -> Value:
    return b.map("rsqrt", b.map("add", variance, epsilon))


def _statistics(b: Builder, x: Value, rows: int, epsilon: float) -> Results:
    """Of x as so many rows."""

    def moments() -> list[Value]:
        return b.results("moments", [b.reshape(x, (rows, x.size // rows))], axes=[1])

    return [lambda: moments()[0], lambda: _inverse_deviation(b, moments()[1], epsilon)]


@rule("layer_norm")
def layer_norm(
    b: Builder,
    out: Spec,
    x: Value,
    shape: Sequence[int],
    weight: Value | None,
    bias: Value | None,
    epsilon: float,
    *_: object,
) -> Value:
    return b.node(
        "layer_norm", [x, weight, bias], out.dtype, axis=-len(shape), epsilon=float(epsilon)
    )


@rule("native_layer_norm")
def native_layer_norm(b: Builder, out: Spec, x: Value, shape: Sequence[int], *rest: Any) -> Results:
    rows, epsilon = math.prod(x.shape[: -len(shape)]), rest[-1]
    return [layer_norm(b, out, x, shape, *rest), *_statistics(b, x, rows, epsilon)]


@rule("rms_norm")
def rms_norm(
    b: Builder, out: Spec, x: Value, shape: Sequence[int], weight: Value | None, eps: float | None
) -> Value:
    epsilon = torch.finfo(torch.float32).eps if eps is None else float(eps)
    return b.node("rms_norm", [x, weight], out.dtype, axis=-len(shape), epsilon=epsilon)


@rule("native_group_norm")
def group_norm(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> Results:
    result = b.node("group_norm", [x, weight, bias], groups=groups, epsilon=float(epsilon))
    return [result, *_statistics(b, x, batch * groups, epsilon)]


@rule("native_batch_norm _native_batch_norm_legit_no_training")
def batch_norm(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value | None,
    variance: Value | None,
    *rest: float,
) -> Results:
    *training, _momentum, epsilon = rest
    if mean is None or variance is None:
        return batch_norm_by_itself(b, out, x, weight, bias, *rest)
    require(not any(training), "it is in training mode, and the device is for inference")
    result = b.node("batch_norm", [x, mean, variance, weight, bias], epsilon=float(epsilon))
    return [result, mean, lambda: _inverse_deviation(b, variance, epsilon)]


@rule("_native_batch_norm_legit.no_stats")
def batch_norm_by_itself(
    b: Builder, out: Spec, x: Value, weight: Value | None, bias: Value | None, *rest: float
) -> Results:
    """With the statistics of x. An instance norm comes to this."""
    mean, variance, y = b.results("moments", [x], axes=[0, *range(2, x.rank)])
    inverse = _inverse_deviation(b, variance, rest[-1])
    y = b.map("mul", y, b.map("mul", inverse, b.along(weight, 1, x.rank)) if weight else inverse)
    return [b.map("add", y, b.along(bias, 1, x.rank)) if bias else y, mean, inverse]
