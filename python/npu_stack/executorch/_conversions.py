# SPDX-License-Identifier: MIT
"""Rules that add PT2E's quantize and dequantize operators to the ATen mapping.

To PyTorch the integers between the two are plain ones, while a tensor of the graph carries its
quantization. So each rule changes the label too, with a reshape that moves nothing.
"""

import math
from dataclasses import replace

import torch

from .. import Quantization
from .._torch.aten import Builder, Spec, Unsupported, Value, rule
from .._torch.aten.draft import Tensor
from .._torch.aten.rules import require

PER_TENSOR = "quantized_decomposed::dequantize_per_tensor"
PER_CHANNEL = "quantized_decomposed::dequantize_per_channel"


def _quantization(scales: object, zero_points: object, axis: int = 0) -> Quantization:
    q = Quantization(
        tuple(torch.as_tensor(scales, dtype=torch.float32).reshape(-1).tolist()),
        tuple(torch.as_tensor(zero_points, dtype=torch.int64).reshape(-1).tolist()),
    )
    require(all(0 < scale < math.inf for scale in q.scales), "a scale is not a positive number")
    return replace(q, axis=axis) if len(q.scales) > 1 else q


def _labelled(b: Builder, x: Tensor, q: Quantization | None) -> Tensor:
    if x.data is not None:
        return replace(x, quantization=q)
    for node in reversed(b.draft.nodes):
        if node.output is x and node.kind == "reshape":
            source = node.inputs[0]
            if source and (source.shape, source.quantization) == (x.shape, q):
                return source
    return b.draft.node("reshape", [x], Spec(x.shape, x.dtype), q, shape=x.shape)


def _dequantized(b: Builder, x: Value, q: Quantization) -> Value:
    spec = Spec(x.tensor.shape, torch.float32)
    return Value(b.draft.node("dequantize", [_labelled(b, x.tensor, q)], spec), x.order)


@rule("quantized_decomposed::quantize_per_tensor")
def quantize(
    b: Builder, out: Spec, x: Value, scale: float, zero_point: int, low: int, high: int, *_: object
) -> Value:
    require(not out.dtype.is_floating_point, f"the device cannot quantize to {out.dtype}")
    limits = torch.iinfo(out.dtype)
    if low > limits.min or high < limits.max:
        x = b.map("clamp", x, min=(low - zero_point) * scale, max=(high - zero_point) * scale)
    spec = Spec(x.tensor.shape, out.dtype)
    q = _quantization(scale, zero_point)
    steps = b.draft.node("quantize", [x.tensor], spec, q, ties="even")
    return Value(_labelled(b, steps, None), x.order)


@rule(PER_TENSOR)
def dequantize(b: Builder, out: Spec, x: Value, scale: float, zero_point: int, *_: object) -> Value:
    return _dequantized(b, x, _quantization(scale, zero_point))


@rule(PER_CHANNEL)
def dequantize_per_channel(
    b: Builder, out: Spec, x: Value, scales: Value, zero_points: Value | None, dim: int, *_: object
) -> Value:
    zeros = zero_points.tensor.data if zero_points else [0] * scales.size
    if scales.tensor.data is None or zeros is None:
        raise Unsupported("its scales or zero points are not constants")
    axis = x.order.index(dim % x.rank)
    return _dequantized(b, x, _quantization(scales.tensor.data, zeros, axis))
