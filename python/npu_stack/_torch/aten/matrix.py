# SPDX-License-Identifier: MIT
"""Matrix products, and attention."""

import math

import torch

from .arithmetic import scaled
from .builder import Builder, Operand, Spec, Value, require
from .rules import rule


@rule("mm bmm mv dot matmul")
def matmul(b: Builder, out: Spec, x: Value, y: Value, bias: Value | None = None) -> Value:
    require(x.dtype.is_floating_point, "the device multiplies float matrices only")
    return b.node("matmul", [x, y, bias], torch.float32)


@rule("linear")
def linear(b: Builder, out: Spec, x: Value, weight: Value, bias: Value | None) -> Value:
    require(weight.rank == 2, "its weights are not a matrix")
    return addmm(b, out, bias, x, b.permute(weight, (1, 0)), 1, 1)


@rule("addmm baddbmm")
def addmm(
    b: Builder, out: Spec, term: Value | None, x: Value, y: Value, beta: Operand, alpha: Operand
) -> Value:
    if alpha == 0 and y.rank == 2:
        # As in BLAS, the matrices are not read.
        return b.full(out, scaled(b, term, beta, out.dtype) if term and beta != 0 else 0)
    if term and term.shape == y.shape[1:] and (y.rank, beta, alpha) == (2, 1, 1):
        return matmul(b, out, x, y, term)
    result = scaled(b, matmul(b, out, x, y), alpha, out.dtype)
    if term is None or beta == 0:
        return result
    return b.map("add", result, scaled(b, term, beta, out.dtype))


@rule("scaled_dot_product_attention")
def attention(
    b: Builder,
    out: Spec,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    dropout: float,
    causal: bool,
    scale: float | None,
    grouped: bool,
) -> Value:
    require(dropout == 0, "it has dropout, and the device is for inference")
    scale = 1 / math.sqrt(query.shape[-1] or 1) if scale is None else float(scale)
    return b.node("attention", [query, key, value, mask], scale=scale, causal=causal)
