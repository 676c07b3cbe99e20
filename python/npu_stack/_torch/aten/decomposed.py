# SPDX-License-Identifier: MIT
"""Operators whose rule is a decomposition: a function that calls other operators.

It runs on meta tensors, and each operator that it calls is lowered by its own rule into the same
graph. So an eager call is still one job.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .builder import Builder, Spec, Unsupported, Value, require
from .fx import spec_of
from .rules import RULES, apply, call, name_of, operator_named, positional, rule

Function = Callable[..., Any]

_MOST_GAPS = 1 << 27

# For each name, our own function, or None for PyTorch's.
DECOMPOSED: dict[str, Function | None] = {}


def decomposition_of(operator: Any) -> Function | None:
    # A primitive has the ATen call that it stands for.
    primitive = getattr(operator, "impl_aten", None)
    return DECOMPOSED.get(name_of(operator)) or primitive or decomposition_table.get(operator)


class _Lowering(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, b: Builder) -> None:
        super().__init__()
        self._b = b
        # By identity. Each entry keeps its tensor alive, so that no other gets that identity.
        self._values: dict[int, tuple[Tensor, Value | None]] = {}

    def tensor_for(self, x: Value) -> Tensor:
        tensor = torch.empty(x.shape, dtype=x.dtype, device="meta")
        self._values[id(tensor)] = tensor, x
        return tensor

    def value_of(self, tensor: Tensor) -> Value:
        value = self._values.get(id(tensor), (tensor, None))[1]
        if value is None:
            raise Unsupported("the device cannot compute one of its parts")
        return value

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = name_of(func), kwargs or {}
        if name not in RULES or name in DECOMPOSED:
            require(not func._schema.is_mutable, f"its part {name} writes a tensor")
            with self:
                results = func.decompose(*args, **kwargs)
                if results is NotImplemented and (function := decomposition_of(func)):
                    results = function(*args, **kwargs)
            require(results is not NotImplemented, f"its part {name} has no mapping")
            return results
        results = func(*args, **kwargs)
        tensors = tree_leaves(results)
        arguments = tree_map_only(Tensor, self.value_of, positional(func, args, kwargs))
        values = apply(self._b, name, arguments, [spec_of(x) for x in tensors])
        self._values |= {id(x): (x, value) for x, value in zip(tensors, values, strict=True)}
        return results


def _register(name: str, function: Function | None) -> None:
    name = f"aten::{name}"
    DECOMPOSED[name] = function

    @rule(name, fixed_scalars=True)
    def lower(b: Builder, out: Spec, *arguments: Any) -> list[Value]:
        operator, lowering = operator_named(name), _Lowering(b)
        parts = decomposition_of(operator)
        if parts is None:
            raise Unsupported("this release of PyTorch cannot decompose it")
        tensors = tree_map_only(Value, lowering.tensor_for, list(arguments))
        for i, declared in enumerate(operator._schema.arguments):
            # Eager mode passes a type by its number.
            if declared.name == "dtype" and tensors[i] is not None:
                tensors[i] = out.dtype
        try:
            with torch.no_grad(), torch._C._DisableAutocast(), lowering:
                results = call(operator, tensors, parts)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise Unsupported(f"its decomposition fails ({error})") from None
        return [lowering.value_of(x) for x in results]


def decomposition(names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for name in names.split():
            _register(name, function)
        return function

    return register


# PyTorch's own decompositions of these give the CPU's results. Many others do not: they lose an
# infinity, overflow sooner or accept a bad index.
_OF_PYTORCH = """
    addmv addr aminmax count_nonzero.dim_IntList glu hardshrink heaviside huber_loss isneginf
    isposinf lerp.Scalar lerp.Tensor linalg_cross linalg_vector_norm log_sigmoid_forward logaddexp
    logaddexp2 logit logsumexp mish mse_loss nan_to_num nansum nll_loss_forward nll_loss2d_forward
    norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype round.decimals sinc smooth_l1_loss softshrink
    special_entr special_xlog1py threshold vdot _weight_norm_interface xlogy.Tensor
"""
for _name in _OF_PYTORCH.split():
    _register(_name, None)


@decomposition("roll")
def _roll(x: Tensor, shifts: Sequence[int], dims: Sequence[int] = ()) -> Tensor:
    """PyTorch's gathers, and would make the call wait for a check of its indices."""
    if not dims:
        return _roll(x.flatten(), shifts, [0]).view(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        moved = shift % (x.shape[dim] or 1)
        x = torch.cat(x.split([x.shape[dim] - moved, moved], dim)[::-1], dim)
    return x


@decomposition("take")
def _take(x: Tensor, indices: Tensor) -> Tensor:
    return x.flatten()[indices.flatten()].view(indices.shape)


@decomposition("unfold_backward")
def _overlap_add(frames: Tensor, shape: Sequence[int], dim: int, size: int, step: int) -> Tensor:
    """The last step of `istft`."""
    if not shape:
        return frames.sum()
    dim %= len(shape)
    starts, taps = (torch.arange(n, device=frames.device) for n in (frames.shape[dim], size))
    parts = frames.movedim(-1, dim + 1).flatten(dim, dim + 1)
    return frames.new_zeros(shape).index_add(dim, (starts[:, None] * step + taps).flatten(), parts)


@decomposition("trace")
def _trace(x: Tensor) -> Tensor:
    return x.tril().triu().sum()


@decomposition("addbmm")
def _addbmm(x: Tensor, left: Tensor, right: Tensor, **factors: Any) -> Tensor:
    return x.addmm(left.transpose(0, 1).flatten(1), right.flatten(0, 1), **factors)


@decomposition("_cdist_forward")
def _distances(x: Tensor, y: Tensor, p: float, mode: int | None) -> Tensor:
    gaps = x.unsqueeze(-2) - y.unsqueeze(-3)
    require(gaps.numel() <= _MOST_GAPS, "the differences of its points would take too much memory")
    if p == math.inf:
        gaps = gaps.masked_fill(gaps.isnan(), 0)
    norms: Tensor = torch.linalg.vector_norm(gaps, p, -1)
    return norms
