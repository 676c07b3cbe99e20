# SPDX-License-Identifier: MIT
"""Which operators PyTorch takes apart as it traces, and which it must leave whole."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp import core_aten_decompositions
from torch._decomp.decompositions import upsample_compute_output_size

from ..aten import RULES, name_of
from ..fused import LAYERS

# The parts of these choose other pixels than the CPU's kernels do.
_NEAREST = [
    f"{name}{n}d" for name in ("upsample_nearest", "_upsample_nearest_exact") for n in "123"
]
_SMOOTH = ["upsample_linear1d", "upsample_bilinear2d", "upsample_bicubic2d", "upsample_trilinear3d"]
# And those of these accept other values, or overflow sooner.
_WHOLE = {
    *_NEAREST,
    *_SMOOTH,
    "bernoulli",
    "upsample_nearest2d_backward",
}
_BEFORE_TABLE = (DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd)


@functools.cache
def table(for_gradients: bool) -> dict[Any, Callable[..., Any]]:
    core = core_aten_decompositions()
    # These parts give another second result than the one that the backward pass reads.
    whole = _WHOLE | {"_scaled_dot_product_flash_attention_for_cpu"} if for_gradients else _WHOLE
    parts = {
        operator: core[operator]
        for operator in core
        if name_of(operator) not in RULES and operator._opname not in whole
    }
    return parts | {getattr(torch.ops.aten, name).default: f for name, f in LAYERS.items()}


def _resize(operator: Any, x: torch.Tensor, size: Sequence[int] | None, *rest: Any) -> Any:
    """A `vec` overload as in C++, where it cannot take open sizes."""
    *corners, scales = rest
    size = upsample_compute_output_size(x.shape, size, scales)
    return operator(x, size, *corners, *(scales or ()))


def _gradient(x: torch.Tensor, size: object, source_size: Sequence[int], *_: object) -> Any:
    """A meta kernel, which unlike the one in C++ takes open sizes."""
    return x.new_empty(source_size)


@contextlib.contextmanager
def whole_resizes() -> Iterator[None]:
    """The Python dispatcher would take them apart whatever the table says."""
    saved: dict[Any, dict[DispatchKey, Any]] = {}

    def install(operator: Any, kernels: dict[DispatchKey, Any]) -> None:
        saved.setdefault(operator, dict(operator.py_kernels))
        operator.py_kernels.clear()
        operator.py_kernels.update(kernels)
        operator._dispatch_cache.clear()

    try:
        for packet in (getattr(torch.ops.aten, name) for name in _NEAREST + _SMOOTH):
            plain = packet.default
            install(plain, {k: f for k, f in plain.py_kernels.items() if k not in _BEFORE_TABLE})
            install(packet.vec, dict.fromkeys(_BEFORE_TABLE, functools.partial(_resize, plain)))
        for name in _SMOOTH:
            backward = getattr(torch.ops.aten, f"{name}_backward").default
            install(backward, {DispatchKey.Meta: _gradient})
        yield
    finally:
        for operator, kernels in saved.items():
            install(operator, kernels)
