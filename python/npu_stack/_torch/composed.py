# SPDX-License-Identifier: MIT
"""Eager operators that are made of other operators."""

import functools
import itertools
from typing import Any

import torch
from torch import Tensor

from .aten import TYPES
from .aten.rules import operator_named

_aten = torch.library.Library("aten", "IMPL")
_MOST_BYTES_CLEARED = 256 << 10
_CONSTANTS = "eye.out eye.m_out linspace.out logspace.out range.out tril_indices triu_indices"


def register(library: torch.library.Library) -> None:
    # Unlike arange's, the start and step of these do not set the shape, so they can be data.
    library.define("sequence(Tensor self, Scalar start, Scalar step) -> Tensor")
    library.impl("sequence", lambda x, start, step: torch.empty_like(x), "Meta")
    library.define("sequence_(Tensor(a!) self, Scalar start, Scalar step) -> Tensor(a!)")
    library.impl("sequence_", _sequence_on_cpu, "CPU")
    kernels: dict[str, Any] = {
        "arange.start_out": _arange,
        "zeros": _zeros,
        "equal": _equal,
        "_assert_async": lambda x: torch._assert_async(x.cpu()),
        "_assert_async.msg": lambda x, message: torch._assert_async(x.cpu(), message),
        "_index_put_impl_": _index_put,
    }
    for name in _CONSTANTS.split():
        kernels[name] = functools.partial(_constant, operator_named(f"aten::{name}"))
    for side, overload in itertools.product(("left", "right"), ("Tensor", "Scalar")):
        name = f"bitwise_{side}_shift"
        kernels[f"__{side[0]}shift__.{overload}"] = functools.partial(getattr(torch, name))
        kernels[f"__i{side[0]}shift__.{overload}"] = functools.partial(getattr(Tensor, f"{name}_"))
    # PyTorch calls these on every accelerator, and the CPU has no kernel to fall back to.
    cells = {"_thnn_fused_gru_cell": _gru_cell, "_thnn_fused_lstm_cell": _lstm_cell}
    for name, kernel in (kernels | cells).items():
        _aten.impl(name, torch._disable_dynamo(kernel), "PrivateUse1")
    # Nor has it one for their derivatives, so autograd follows their parts.
    for name, kernel in cells.items():
        _aten.impl(name, torch._disable_dynamo(kernel), "AutogradPrivateUse1")


def _sequence_on_cpu(x: Tensor, start: int, step: int) -> Tensor:
    return x.copy_(start + step * torch.arange(x.numel(), device="cpu"))


def _arange(start: float, end: float, step: float = 1, *, out: Tensor) -> Tensor:
    whole = all(isinstance(n, int) and abs(n) < 2**53 for n in (start, end, step))
    if whole and (end - start) * step > 0 and out.dtype in TYPES and out.dtype != torch.bool:
        count = -int((start - end) // step)
        # Beyond this, the CPU's rounding depends on how its kernel divides the work.
        limit = 2 / torch.finfo(out.dtype).eps if out.is_floating_point() else 2**63
        if max(abs(start), abs(end)) <= limit and (out.dim() == 1 or out.numel() != count):
            return torch.ops.npu_stack.sequence_.default(out.resize_(count), start, step)
    return _constant(torch.ops.aten.arange.start_out, start, end, step, out=out)


def _constant(operator: Any, *args: Any, out: Tensor | None = None, **options: Any) -> Tensor:
    """The values depend on no tensor, so like a program's constants they are made on the CPU."""
    if out is None:
        values: Tensor = operator(*args, **options | {"device": torch.device("cpu")})
        return values.to(options["device"])
    values = operator(*args, out=torch.empty(out.shape, dtype=out.dtype, device="cpu"))
    return (out if out.shape == values.shape else out.resize_(values.shape)).copy_(values)


def _equal(x: Tensor, y: Tensor) -> bool:
    if x.device != y.device:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but got {x.device} and {y.device}"
        )
    return x.shape == y.shape and bool((x == y).all())


def _index_put(
    x: Tensor,
    indices: list[Tensor | None],
    values: Tensor,
    adds: bool = False,
    unsafe: bool = False,
) -> Any:
    return torch.ops.aten.index_put_.default(x, indices, values, adds)


def _zeros(size: list[int], *, device: torch.device, **options: Any) -> Tensor:
    """A few, such as the first state of a recurrent layer, are not worth a job."""
    result = torch.empty(size, device=device, **options)
    if result.nbytes > _MOST_BYTES_CLEARED:
        return result.zero_()
    return result.copy_(torch.zeros(size, dtype=result.dtype, device="cpu"))


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _gru_cell(
    of_input: Tensor,
    of_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The last result, here and below, is only for a fused backward pass."""
    x, h = _biased(of_input, input_bias).chunk(3, 1), _biased(of_hidden, hidden_bias).chunk(3, 1)
    reset, update = (x[0] + h[0]).sigmoid(), (x[1] + h[1]).sigmoid()
    new = x[2].addcmul(reset, h[2]).tanh()
    return new.addcmul(update, hidden - new), hidden.new_empty(0)


def _lstm_cell(
    of_input: Tensor,
    of_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(of_input, input_bias) + _biased(of_hidden, hidden_bias)
    admit, forget, new, emit = gates.chunk(4, 1)
    cell = (forget.sigmoid() * cell).addcmul(admit.sigmoid(), new.tanh())
    return emit.sigmoid() * cell.tanh(), cell, cell.new_empty(0)
