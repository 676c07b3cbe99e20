# SPDX-License-Identifier: MIT
"""The record of what ran on the CPU in the device's place."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .. import _native
from .aten import name_of


class FallbackWarning(UserWarning):
    """An operator ran on the CPU, for the first time."""


class FallbackError(RuntimeError):
    """An operator would have run on the CPU, in strict mode."""


_record = _native.Fallbacks()
_strict: bool | None = None  # within `strict()`


def fall_back(name: str, reason: str) -> None:
    if _native.strict() if _strict is None else _strict:
        raise FallbackError(f"{name} cannot run on the NPU, and strict mode is on: {reason}")
    # An operator warns once, whatever its reasons are.
    if _record.add(name, ""):
        warnings.warn(f"{name} runs on the CPU, not the NPU: {reason}", FallbackWarning, 2)


def on_cpu(operator: Any, x: torch.Tensor, *others: Any, **options: Any) -> Any:
    """For a kernel in Python. Wrong arguments also come here, so that they get the CPU's error."""
    args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.cpu, ((x, *others), options))
    results = operator(*args, **kwargs)
    # Of an empty tensor, the CPU has only worked out shapes.
    if x.numel():
        reason = f"the device has no type {x.dtype} for it, or does not take these arguments"
        fall_back(name_of(operator), reason)
    return tree_map_only(torch.Tensor, lambda result: result.to(x.device), results)


def fallbacks(*, reset: bool = False) -> dict[str, int]:
    """How often each operator ran on the CPU. After a reset, each warns again."""
    return _record.counts(reset)


@contextlib.contextmanager
def strict(on: bool = True) -> Iterator[None]:
    """Within it, in every thread, a fallback raises `FallbackError`."""
    global _strict
    before, _strict = _strict, on
    try:
        yield
    finally:
        _strict = before
