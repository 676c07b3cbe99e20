# SPDX-License-Identifier: MIT
"""Eager operators that are made of other operators."""

from typing import Any

import torch
from torch import Tensor

from .aten import TYPES
from .fallback import fall_back

_aten = torch.library.Library("aten", "IMPL")
_MOST_BYTES_CLEARED = 256 << 10


def register(library: torch.library.Library) -> None:
    # Unlike arange's, the start and step of these do not set the shape, so they can be data.
    library.define("sequence(Tensor self, Scalar start, Scalar step) -> Tensor")
    library.impl("sequence", lambda x, start, step: torch.empty_like(x), "Meta")
    library.define("sequence_(Tensor(a!) self, Scalar start, Scalar step) -> Tensor(a!)")
    library.impl("sequence_", _sequence_on_cpu, "CPU")
    kernels: dict[str, Any] = {"arange.start_out": _arange, "histc": _histc, "zeros": _zeros}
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
    # The values depend on no tensor, so like a program's constants they are made on the CPU.
    values = torch.arange(start, end, step, dtype=out.dtype, device="cpu")
    if out.numel() != len(values):
        out.resize_(len(values))
    return out.copy_(values.view(out.shape))


def _zeros(size: list[int], *, device: torch.device, **options: Any) -> Tensor:
    """A few, such as the first state of a recurrent layer, are not worth a job."""
    result = torch.empty(size, device=device, **options)
    if result.nbytes > _MOST_BYTES_CLEARED:
        return result.zero_()
    return result.copy_(torch.zeros(size, dtype=result.dtype, device="cpu"))


def _histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Libraries pass integers on every device but the CPU, whose kernel takes only floats."""
    fall_back("aten::histc", "it has no mapping")
    values = x.cpu()
    if not (x.is_floating_point() or x.is_complex() or x.dtype == torch.bool):
        values = values.double()
    return torch.histc(values, bins, min, max).to(x.dtype).to(x.device)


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
