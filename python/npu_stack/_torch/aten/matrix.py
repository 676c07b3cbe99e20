# SPDX-License-Identifier: MIT
"""Matrix products, and attention."""

import math

import torch

from .arithmetic import scaled
from .builder import Builder, Operand, Spec, Value, require
from .rules import rule

_MOST_UNKNOWNS = 512


@rule("mm bmm mv dot matmul _int_mm")
def matmul(b: Builder, out: Spec, x: Value, y: Value, bias: Value | None = None) -> Value:
    if x.dtype.is_floating_point:
        return b.node("matmul", [x, y, bias], torch.float32)
    product = b.node("matmul", [b.cast(x, out.dtype), b.cast(y, out.dtype)])
    return b.map("add", product, bias) if bias else product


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


@rule("linalg_solve_triangular")
def solve_triangular(
    b: Builder, out: Spec, matrix: Value, sides: Value, upper: bool, left: bool, unit: bool
) -> Value:
    """By substitution, in halves. The graph has a few nodes for each unknown."""
    require(matrix.shape[-1] <= _MOST_UNKNOWNS, f"it has more than {_MOST_UNKNOWNS} unknowns")

    def block(rows: range, columns: range) -> Value:
        part = b.slice(matrix, -2, rows.start, len(rows))
        return b.slice(part, -1, columns.start, len(columns))

    def solve(rows: range, known: Value) -> Value:
        if len(rows) == 1:
            return known if unit else b.map("div", known, block(rows, rows))
        order = -1 if upper == left else 1
        first, second = (rows[: len(rows) // 2], rows[len(rows) // 2 :])[::order]
        head, tail = (b.slice(known, -2, r.start - rows.start, len(r)) for r in (first, second))
        head = solve(first, head)
        tail = solve(second, b.map("sub", tail, matmul(b, out, block(second, first), head)))
        return b.concat([head, tail][::order], -2)

    sides = b.expand(sides, out.shape)
    if not left:
        matrix, sides = b.move(matrix, -1, -2), b.move(sides, -1, -2)
    solution = solve(range(matrix.shape[-1]), sides)
    return solution if left else b.move(solution, -1, -2)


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
