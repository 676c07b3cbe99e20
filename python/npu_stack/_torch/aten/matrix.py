# SPDX-License-Identifier: MIT
"""Matrix products, and attention."""

import math

import torch

from .arithmetic import scaled
from .builder import Builder, Operand, Value, broadcast_shape
from .draft import Spec
from .logic import diagonals
from .rules import require, rule


def product(b: Builder, x: Value, y: Value, bias: Value | None = None) -> Value:
    """x [..., M, K] times y [..., K, N]. Only a y of two dimensions may have a bias [N]."""
    require(x.dtype.is_floating_point, "the device multiplies float matrices only")
    batch = broadcast_shape(x.shape[:-2], y.shape[:-2])
    spec = Spec((*batch, x.shape[-2], y.shape[-1]), torch.float32)
    if x.shape[-1] == 0:
        return b.full(spec, bias or 0)
    if y.rank == 2 and (y.order == (1, 0) or y.tensor.data is not None):
        return b.node("fully_connected", [x, y.permute((1, 0)), bias], spec)
    result = b.node("batch_matmul", [x, y], spec)
    return b.map("add", result, bias) if bias else result


@rule("mm bmm mv dot matmul")
def matmul(b: Builder, out: Spec, x: Value, y: Value) -> Value:
    x = b.reshape(x, (1, x.size)) if x.rank == 1 else x
    return product(b, x, b.reshape(y, (y.size, 1)) if y.rank == 1 else y)


@rule("linear")
def linear(b: Builder, out: Spec, x: Value, weight: Value, bias: Value | None) -> Value:
    require(weight.rank == 2, "its weights are not a matrix")
    return addmm(b, out, bias, x, weight.permute((1, 0)), 1, 1)


@rule("addmm baddbmm")
def addmm(
    b: Builder, out: Spec, term: Value | None, x: Value, y: Value, beta: Operand, alpha: Operand
) -> Value:
    x = b.reshape(x, (1, x.size)) if x.rank == 1 else x
    if alpha == 0 and y.rank == 2:
        # As in BLAS, the matrices are not read.
        return b.full(out, scaled(b, term, beta, out.dtype) if term and beta != 0 else 0)
    if term and term.shape == y.shape[1:] and (y.rank, beta, alpha) == (2, 1, 1):
        return product(b, x, y, term)
    result = scaled(b, product(b, x, y), alpha, out.dtype)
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
    if key.shape[-2] == 0:
        return b.full(out, 0)

    def by_group(x: Value, y: Value) -> Value:
        """The heads that share a key or a value are more rows of one product."""
        if not grouped or x.shape[-3] == y.shape[-3]:
            return product(b, x, y)
        *batch, heads, rows, depth = x.shape
        groups = y.shape[-3]
        result = product(b, b.reshape(x, (*batch, groups, heads // groups * rows, depth)), y)
        return b.reshape(result, (*result.shape[:-3], heads, rows, y.shape[-1]))

    scale = 1 / math.sqrt(query.shape[-1] or 1) if scale is None else scale
    scores = b.map("mul", by_group(query, key.move(-1, -2)), scale)
    if causal:
        scores = b.select(b.test("less", 0, diagonals(b, *scores.shape[-2:])), -math.inf, scores)
    if mask and mask.dtype == torch.bool:
        scores = b.select(mask, scores, -math.inf)
    elif mask:
        scores = b.map("add", scores, mask)
    result = by_group(b.node("softmax", [scores], Spec(scores.shape, torch.float32)), value)
    # A query that may see no key gets zeros.
    best = b.reduce("reduce_max", scores, [-1], nan="propagate")
    return b.select(b.test("equal", best, -math.inf), 0, result)
