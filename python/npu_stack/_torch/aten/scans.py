# SPDX-License-Identifier: MIT
"""Operators that fold along a dimension, and give the result so far at each place."""

from collections.abc import Callable, Sequence

import torch

from .builder import Builder, Spec, Value
from .rules import promoted, rule

Step = Callable[[Sequence[Value], Sequence[Value]], Sequence[Value]]


def _cumulative(name: str, kind: str) -> None:
    @rule(name)
    def lower(b: Builder, out: Spec, x: Value, dim: int, *_: object) -> Value:
        x = promoted(b, b.cast(x, out.dtype), out.dtype)
        return b.node(kind, [x], axis=dim) if x.rank else x


_cumulative("cumsum", "cumulative_sum")
_cumulative("cumprod", "cumulative_product")


def _scan(b: Builder, state: list[Value], dim: int, step: Step) -> list[Value]:
    """`step` joins an earlier state and a later one. The span of each state doubles each round."""
    extent, span = state[0].shape[dim], 1
    while span < extent:
        earlier, later = ([b.slice(x, dim, at, extent - span) for x in state] for at in (0, span))
        joined = zip(state, step(earlier, later), strict=True)
        state = [b.concat([b.slice(x, dim, 0, span), rest], dim) for x, rest in joined]
        span *= 2
    return state


def _running_extreme(name: str) -> None:
    @rule(f"cum{name}")
    def lower(b: Builder, out: Spec, x: Value, dim: int) -> list[Value]:
        def step(earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
            """The last of equal elements wins, and a NaN beats any number."""
            low, high = (earlier[0], later[0]) if name == "max" else (later[0], earlier[0])
            is_nan = b.test("not_equal", later[0], later[0])
            wins = b.test("logical_or", b.test("less_equal", low, high), is_nan)
            return [b.select(wins, new, old) for old, new in zip(earlier, later, strict=True)]

        x = b.reshape(x, x.shape or [1])
        places = b.along(b.iota(x.shape[dim], torch.int32), dim, x.rank)
        return _scan(b, [x, b.expand(places, x.shape)], dim, step)


_running_extreme("max")
_running_extreme("min")


@rule("logcumsumexp")
def logcumsumexp(b: Builder, out: Spec, x: Value, dim: int) -> Value:
    """A state is the greatest element, and the others' share of the sum relative to that one's."""

    def step(earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
        tops, grows = (earlier[0], later[0]), b.test("less", earlier[0], later[0])
        # Equal infinities have no difference.
        gap = b.select(b.test("equal", *tops), 0, b.map("abs", b.map("sub", *tops)))
        kept, scaled = b.select(grows, later[1], earlier[1]), b.select(grows, earlier[1], later[1])
        share = b.map("mul", b.map("add", scaled, 1), b.map("exp", b.map("neg", gap)))
        return [b.map("maximum", *tops, nan="propagate"), b.map("add", kept, share)]

    x = b.cast(b.reshape(x, x.shape or [1]), torch.float32)
    top, rest = _scan(b, [x, b.full(Spec(x.shape, x.dtype), 0)], dim, step)
    return b.map("add", top, b.map("log1p", rest))
