# SPDX-License-Identifier: MIT
"""Eager operators that are made of other operators."""

import math

import torch
from torch import Tensor

_aten = torch.library.Library("aten", "IMPL")


def register(library: torch.library.Library) -> None:
    # Unlike arange's, the start and step of these do not set the shape, so they can be data.
    library.define("sequence(Tensor self, Scalar start, Scalar step) -> Tensor")
    library.impl("sequence", lambda x, start, step: torch.empty_like(x), "Meta")
    library.define("sequence_(Tensor(a!) self, Scalar start, Scalar step) -> Tensor(a!)")
    library.impl("sequence_", _sequence_on_cpu, "CPU")
    kernels = {
        "arange.start_out": _arange,
        # PyTorch calls these on every accelerator, and the CPU has no kernel to fall back to.
        "_thnn_fused_gru_cell": _gru_cell,
        "_thnn_fused_lstm_cell": _lstm_cell,
    }
    for name, kernel in kernels.items():
        _aten.impl(name, torch._disable_dynamo(kernel), "PrivateUse1")


def _sequence_on_cpu(x: Tensor, start: float, step: float) -> Tensor:
    return x.copy_(start + step * torch.arange(x.numel(), dtype=torch.float64, device="cpu"))


def _arange(start: float, end: float, step: float = 1, *, out: Tensor) -> Tensor:
    if all(isinstance(n, int) for n in (start, end, step)) and (end - start) * step > 0:
        count = -int((start - end) // step)
    else:
        count = len(torch.arange(start, end, step, dtype=out.dtype, device="cpu"))
    if out.dtype == torch.int64:
        start, step = math.trunc(start), math.trunc(step)
    return torch.ops.npu_stack.sequence_.default(out.resize_(count), start, step)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _gru_cell(
    of_input: Tensor,
    of_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The last result, here and below, is only for a backward pass."""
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
