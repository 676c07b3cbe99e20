# SPDX-License-Identifier: MIT
"""The losses that check their data. Those that only compute are in decomposed.py."""

import math

from .builder import Builder, Spec, Value
from .rules import rule

_NONE, _MEAN = 0, 1
_LEAST_LOGARITHM = -100.0


@rule("binary_cross_entropy")
def binary_cross_entropy(
    b: Builder, out: Spec, x: Value, target: Value, weight: Value | None, reduction: int
) -> Value:
    if x.size == 0:
        return b.full(out, math.nan if reduction == _MEAN else 0)
    message = "all elements of the input and the target should be between 0 and 1"
    x, target = (
        b.node(
            "require", [p, b.test("equal", p, b.map("clamp", p, min=0.0, max=1.0))], message=message
        )
        for p in (x, b.reshape(target, x.shape))
    )
    yes, no = (
        b.map("maximum", logarithm, _LEAST_LOGARITHM)
        for logarithm in (b.map("log", x), b.map("log1p", b.map("neg", x)))
    )
    losses = b.map("sub", b.map("mul", b.map("sub", target, 1), no), b.map("mul", target, yes))
    losses = b.map("mul", losses, weight) if weight else losses
    if reduction == _NONE:
        return losses
    return b.reduce("mean" if reduction == _MEAN else "sum", losses, range(losses.rank))
