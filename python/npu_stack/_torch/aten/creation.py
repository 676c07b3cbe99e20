# SPDX-License-Identifier: MIT
"""Operators that make, fill or copy a tensor."""

import torch

from .builder import Builder, Operand, Spec, Value
from .rules import fitting, rule


@rule("zeros zeros_like new_zeros zero empty.memory_format empty_like new_empty")
def zeros(b: Builder, out: Spec, *_: object) -> Value:
    return b.full(out, 0)


@rule("ones ones_like new_ones")
def ones(b: Builder, out: Spec, *_: object) -> Value:
    return b.full(out, 1)


@rule("full full_like fill.Scalar")
def full(b: Builder, out: Spec, like: object, value: Operand, *_: object) -> Value:
    return b.full(out, fitting(b, value, out.dtype))


@rule("copy fill.Tensor")
def copy(b: Builder, out: Spec, like: object, source: Operand, *_: object) -> Value:
    return b.full(out, source)


@rule("new_full")
def new_full(b: Builder, out: Spec, like: Value, size: object, value: Operand, *_: object) -> Value:
    return full(b, out, like, value)


@rule("scalar_tensor")
def scalar_tensor(b: Builder, out: Spec, value: Operand, *_: object) -> Value:
    return full(b, out, None, value)


@rule(
    "_to_copy clone alias alias_copy detach detach_copy lift_fresh_copy",
    "dim_order_ops::_to_dim_order_copy dim_order_ops::_clone_dim_order",
)
def convert(b: Builder, out: Spec, x: Operand, *_: object) -> Value:
    return b.cast(x, out.dtype)


def sequence(b: Builder, out: Spec, start: Operand, step: Operand) -> Value:
    real = out.dtype.is_floating_point and any(
        x.dtype.is_floating_point if isinstance(x, Value) else isinstance(x, float)
        for x in (start, step)
    )
    if real and not isinstance(start, Value) and not isinstance(step, Value):
        places = torch.arange(out.shape[0], dtype=torch.float64, device="cpu")
        return b.constant((start + step * places).to(out.dtype))
    dtype = torch.float32 if real else torch.int64
    values = b.iota(out.shape[0], dtype)
    if step != 1:
        values = b.map("mul", values, b.cast(step, dtype))
    return values if start == 0 else b.map("add", values, b.cast(start, dtype))


@rule("arange")
def arange(b: Builder, out: Spec, *_: object) -> Value:
    return sequence(b, out, 0, 1)


@rule("arange.start")
def arange_from(b: Builder, out: Spec, start: Operand, *_: object) -> Value:
    return sequence(b, out, start, 1)


@rule("arange.start_step")
def arange_by(
    b: Builder, out: Spec, start: Operand, end: object, step: Operand, *_: object
) -> Value:
    return sequence(b, out, start, step)


@rule("npu_stack::sequence")
def sequence_like(b: Builder, out: Spec, like: Value, start: Operand, step: Operand) -> Value:
    return sequence(b, out, start, step)
