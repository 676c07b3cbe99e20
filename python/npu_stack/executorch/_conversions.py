# SPDX-License-Identifier: MIT
"""Rules that add PT2E's quantize and dequantize operators to the ATen mapping.

The compiler then runs the layers between a dequantize and a quantize on integers.
"""

import math

import torch

from .._torch.aten import Builder, Spec, Value, require, rule

PER_TENSOR = "quantized_decomposed::dequantize_per_tensor"


def _parameters(b: Builder, scale: float, zero_point: int) -> list[Value]:
    require(0 < scale < math.inf, "a scale is not a positive number")
    return [b.cast(scale, torch.float32), b.cast(zero_point, torch.int64)]


@rule("quantized_decomposed::quantize_per_tensor")
def quantize(
    b: Builder, out: Spec, x: Value, scale: float, zero_point: int, low: int, high: int, *_: object
) -> Value:
    require(not out.dtype.is_floating_point, f"the device cannot quantize to {out.dtype}")
    limits = torch.iinfo(out.dtype)
    if low > limits.min or high < limits.max:
        x = b.map("clamp", x, min=(low - zero_point) * scale, max=(high - zero_point) * scale)
    return b.node("quantize_linear", [x, *_parameters(b, scale, zero_point)], out.dtype)


@rule(PER_TENSOR)
def dequantize(b: Builder, out: Spec, x: Value, scale: float, zero_point: int, *_: object) -> Value:
    return b.node("dequantize_linear", [x, *_parameters(b, scale, zero_point)])


@rule("quantized_decomposed::dequantize_per_channel")
def dequantize_per_channel(
    b: Builder, out: Spec, x: Value, scales: Value, zero_points: Value | None, dim: int, *_: object
) -> Value:
    return b.node("dequantize_linear", [x, scales, zero_points], axis=dim)
