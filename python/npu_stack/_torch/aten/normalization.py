# SPDX-License-Identifier: MIT
"""Softmax and the norms."""

from collections.abc import Sequence

import torch

from .builder import Builder, Value
from .draft import Spec
from .rules import require, rule


def _along_last(names: str, kind: str) -> None:
    @rule(names)
    def lower(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
        x = b.reshape(x, x.shape or [1]).move(dim, -1)
        return b.node(kind, [x], Spec(x.shape, out.dtype)).move(-1, dim)


_along_last("_softmax", "softmax")
_along_last("_log_softmax", "log_softmax")


@rule("_safe_softmax")
def safe_softmax(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
    x = b.cast(b.reshape(x, x.shape or [1]), out.dtype).move(dim, -1)
    seen = b.reduce("reduce_max", b.test("not_equal", x, -torch.inf), [-1])
    return b.select(seen, b.node("softmax", [x], Spec(x.shape, out.dtype)), 0).move(-1, dim)


def _statistics(b: Builder, x: Value, first: int, epsilon: float) -> list[Value]:
    dims = range(first, x.rank)
    rough = b.reduce("mean", x, dims)
    # As in the layer_norm operator, so that a flat row's mean is its value and its variance is 0.
    error = b.reduce("mean", b.map("sub", x, rough), dims)
    # An infinite mean has no error to take out.
    mean = b.select(b.test("not_equal", error, error), rough, b.map("add", rough, error))
    variance = b.reduce("mean", b.map("squared_difference", x, mean), dims)
    return [mean, b.map("rsqrt", b.map("add", variance, epsilon))]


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
    return b.node("layer_norm", [x, weight, bias], out, axis=-len(shape), epsilon=float(epsilon))


@rule("native_layer_norm")
def native_layer_norm(
    b: Builder,
    out: Spec,
    x: Value,
    shape: Sequence[int],
    weight: Value | None,
    bias: Value | None,
    epsilon: float,
) -> list[Value]:
    result = layer_norm(b, out, x, shape, weight, bias, epsilon)
    return [result, *_statistics(b, x, x.rank - len(shape), epsilon)]


@rule("rms_norm")
def rms_norm(
    b: Builder, out: Spec, x: Value, shape: Sequence[int], weight: Value | None, eps: float | None
) -> Value:
    epsilon = torch.finfo(torch.float32).eps if eps is None else float(eps)
    return b.node("rms_norm", [x, weight], out, axis=-len(shape), epsilon=epsilon)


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
) -> list[Value]:
    x = b.reshape(x, (batch, groups, channels // groups, pixels))
    affine = [v and b.reshape(v, (groups, channels // groups, 1)) for v in (weight, bias)]
    spec = Spec(x.shape, out.dtype)
    result = b.node("layer_norm", [x, *affine], spec, axis=2, epsilon=float(epsilon))
    return [result, *_statistics(b, x, 2, epsilon)]


@rule("_native_batch_norm_legit_no_training")
def batch_norm(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> list[Value]:
    if variance.tensor.data is None:
        inverse = b.map("rsqrt", b.map("add", variance, epsilon))
    else:
        # With this step done, the compiler can fold the rest into a convolution's weights.
        inverse = b.constant((variance.tensor.data.float() + epsilon).rsqrt())
    scale = b.map("mul", inverse, weight) if weight else inverse
    shift = b.map("sub", bias or 0, b.map("mul", mean, scale))
    product = b.map("mul", x, b.along(scale, 1, x.rank))
    return [b.map("add", product, b.along(shift, 1, x.rank)), mean, inverse]


@rule("native_batch_norm")
def native_batch_norm(
    b: Builder,
    out: Spec,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    training: bool,
    momentum: float,
    epsilon: float,
) -> list[Value]:
    require(not training, "it is in training mode, and the device is for inference")
    return batch_norm(b, out, x, weight, bias, mean, variance, momentum, epsilon)
