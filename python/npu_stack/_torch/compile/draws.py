# SPDX-License-Identifier: MIT
"""Random numbers that depend on no tensor's values. The host draws them before the graph's job."""

import operator
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import fx

from ..aten import name_of
from . import symbols
from .symbols import Bindings

# One that takes a tensor first wants only its shape, layout and type.
_DRAWS = frozenset(
    f"aten::{name}"
    for name in """
        bernoulli.p cauchy exponential geometric log_normal normal.float_float normal_functional
        rand rand_like randint randint.low randint_like randint_like.low_dtype randn randn_like
        random random.from random.to randperm uniform
    """.split()  # noqa: SIM905
)


def is_draw(target: Any) -> bool:
    return name_of(target) in _DRAWS


def leading(draws: Collection[fx.Node], reasons: Mapping[fx.Node, str | None]) -> list[fx.Node]:
    """Those that come before any other call that may use the generator, and so may go first."""
    found = []
    for node, refused in reasons.items():
        target: Any = node.target
        if node in draws:
            found.append(node)
        elif refused and target is not operator.getitem:
            is_aten = getattr(target, "namespace", "") == "aten"
            if not is_aten or torch.Tag.nondeterministic_seeded in target.tags:
                break
    return found


def _like(node: fx.Node, bindings: Bindings, device: torch.device | str) -> torch.Tensor:
    example = node.meta["val"]
    shape, strides = (
        [symbols.evaluate(size, bindings) for size in sizes]
        for sizes in (symbols.shape_of(example), symbols.strides_of(example))
    )
    return torch.empty_strided(shape, strides, dtype=example.dtype, device=device)


def draw(node: fx.Node, bindings: Bindings) -> torch.Tensor:
    def stand_in(of: fx.Node) -> Any:
        is_number = symbols.is_number(of)
        return symbols.concrete(of, bindings) if is_number else _like(of, bindings, "cpu")

    target: Any = node.target
    args, kwargs = fx.map_arg((node.args, node.kwargs), stand_in)
    if any(each.name == "device" for each in target._schema.arguments):
        kwargs = {**kwargs, "device": "cpu"}
    if target is torch.ops.aten.bernoulli.p:
        # Tracing puts it for bernoulli_, which unlike it draws in the order of the tensor's memory.
        target, args = torch.Tensor.bernoulli_, (torch.empty_like(args[0]), *args[1:])
    return _like(node, bindings, node.meta["val"].device).copy_(target(*args, **kwargs))
