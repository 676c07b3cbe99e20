# SPDX-License-Identifier: MIT
"""Eager mode: makes the program for a call, when the C++ kernel has none for its shapes."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from . import bags, composed, counted, fallback, fused, process, programs, vision
from .aten import RULES, Builder, Unsupported, Value, apply, name_of, require
from .aten.complex_numbers import COMPLEX_RULES, complex_constant, complex_input, lower_complex
from .aten.fx import spec_of
from .aten.rules import FIXED_SCALARS, operator_named
from .results import results_of

# PyTorch makes these of operators that we have, at no loss.
_LEFT_TO_PYTORCH = frozenset(
    "_to_copy _unsafe_index _unsafe_index_put _unsafe_view arange clone empty empty_like "  # noqa: SIM905
    "full full_like lift_fresh_copy new_empty new_full new_ones new_zeros ones ones_like "
    "scalar_tensor select_scatter slice_scatter zeros zeros_like".split()
)
# PyTorch would take these apart into many jobs, or into an operator that we lack.
COMPOSITES = frozenset(
    "gru layer_norm lstm max_pool2d max_pool3d rms_norm rnn_relu rnn_tanh "  # noqa: SIM905
    "scaled_dot_product_attention".split()
)
# For these, PyTorch expects a kernel of the device's own, and would not reach the fallback.
_LEFT_TO_CPU = ("convolution_backward",)
_IN_PLACE_ONLY = frozenset(("copy", "sequence"))
# On the CPU, these resize what they write in ways of their own.
_ODD_TWINS = frozenset(("aten::addbmm_", "aten::binary_cross_entropy.out"))

_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float32}

_library = torch.library.Library("npu_stack", "FRAGMENT")

# For each operator that reaches `plan`: itself, and its twin that writes no argument.
OPERATORS: dict[str, tuple[Any, Any]] = {}


class BadIndexError(IndexError, RuntimeError):
    """An IndexError, as on the CPU, and a RuntimeError, as any job that fails."""


def _reject_index(message: str) -> None:
    raise BadIndexError(message)


def _inputs(operator: Any) -> list[str]:
    return [str(each.type) for each in operator._schema.arguments if not each.is_out]


def _variants(operator: Any) -> list[Any]:
    """The operator, and those that do the same in place or into `out`."""
    packets = [operator.overloadpacket]
    if in_place := getattr(getattr(torch.ops, operator.namespace), f"{operator._opname}_", None):
        packets.append(in_place)
    overloads = [getattr(packet, name) for packet in packets for name in packet.overloads()]
    return [
        each
        for each in overloads
        if _inputs(each) == _inputs(operator)
        and torch._C._dispatch_has_kernel(name_of(each))
        and (each is operator or each._schema.is_mutable)
        and name_of(each) not in _ODD_TWINS
    ]


def _has_kernel(operator: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(name_of(operator), key))


def enable() -> None:
    _define_operators()
    for name in _LEFT_TO_CPU:
        torch.ops.npu_stack.leave_to_cpu(name)
    for name in RULES | COMPLEX_RULES:
        operator = operator_named(name) if name.startswith(("aten::", "npu_stack::")) else None
        if operator is None or operator.is_view or operator._opname in _LEFT_TO_PYTORCH:
            continue
        if torch.Tag.view_copy in operator.tags:
            continue
        composite = operator._opname in COMPOSITES
        if not composite and _has_kernel(operator, "CompositeImplicitAutograd"):
            continue
        for variant in _variants(operator):
            if variant is operator and operator._opname in _IN_PLACE_ONLY:
                continue
            # A generated `out` variant calls the operator itself.
            if variant is not operator and torch.Tag.generated in variant.tags:
                continue
            if composite or not _has_kernel(variant, "CompositeImplicitAutograd"):
                OPERATORS[name_of(variant)] = (variant, operator)
                # A copy may cross devices, so it comes here by way of _copy_from.
                if operator._opname != "copy":
                    torch.ops.npu_stack.enable(name_of(variant), composite, name in FIXED_SCALARS)


def _define_operators() -> None:
    kernels = {
        "plan(str name, Any[] args, int[] variables) -> (int, Tensor[], str, bool, bool)": _plan,
        "fall_back(str name, str reason) -> ()": fallback.fall_back,
        "reject_index(str message) -> ()": _reject_index,
        "handle_signals() -> ()": process.handle_signals,
        "end_thread() -> ()": process.end_thread,
    }
    for schema, kernel in kernels.items():
        _library.impl(_library.define(schema), kernel, "CompositeExplicitAutograd")
    composed.register(_library)
    counted.register(_library)
    vision.register(_library)
    bags.register()
    fused.register()


class _Plan(NamedTuple):
    """`Plan` in plugins/torch/operators.cpp."""

    program: int = 0
    results: Sequence[torch.Tensor] = ()
    refusal: str = ""
    suspect: bool = False
    waits: bool = False


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    """Below a copy, torch.jit.trace records no operator, but still makes each size a tensor."""
    state = torch._C._get_tracing_state()
    if state is None:
        yield
        return
    # PyTorch lets the state change only while the tracer's key is not excluded.
    with torch._C._SetExcludeDispatchKeyGuard(torch._C._dispatch_key_parse("Tracer"), False):
        torch._C._set_tracing_state(None)
        try:
            yield
        finally:
            torch._C._set_tracing_state(state)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _plan(name: str, arguments: Sequence[Any], variables: Sequence[int]) -> _Plan:
    operator, pure = OPERATORS[name]
    count = len(pure._schema.arguments)
    with torch._C.DisableTorchFunction(), _untraced():
        if reason := _early_refusal(pure, arguments):
            return _Plan(refusal=reason)
        try:
            results = results_of(operator, pure, arguments)
        except Exception as error:
            return _Plan(refusal=f"its shapes cannot be worked out ({error})", suspect=True)
        specs = [spec_of(result) for result in results]
        written = arguments[count:] or arguments[: operator is not pure]
        if any(x.shape != result.shape for x, result in zip(written, results, strict=False)):
            return _Plan(results=results)
        if not any(result.numel() for result in results):
            return _Plan(results=results)
        try:
            b = Builder(numbers_fit=True)
            b.name = name
            values = [
                _declare(b, argument, i in variables or "Tensor" in str(declared.type))
                for i, (argument, declared) in enumerate(
                    zip(arguments, operator._schema.arguments, strict=True)
                )
            ]
            likes = written or results
            if name_of(pure) not in RULES or any(map(_is_complex, [*arguments, *results])):
                require(not _repeated(likes[0]), "it writes an element twice")
                lower_complex(b, name_of(pure), values[:count], likes[0])
            else:
                _output(b, pure, apply(b, name_of(pure), values[:count], specs), likes)
            return _Plan(programs.load(b), results, waits=b.graph.may_fail())
        except Unsupported as error:
            return _Plan(refusal=str(error), suspect=any(map(_repeated, written)))


def _output(
    b: Builder, pure: Any, computed: Sequence[Value | None], likes: Sequence[torch.Tensor]
) -> None:
    for value, like in zip(computed, likes, strict=True):
        if value is None:
            raise Unsupported("the device cannot compute one of its results")
        for d in _repeated(like):
            require(pure._opname in ("fill", "zero"), "it writes an element twice")
            value = b.slice(value, d, 0, 1)
        b.output(b.cast(value, like.dtype), like.stride())


def _is_complex(argument: Any) -> bool:
    if isinstance(argument, torch.Tensor):
        return bool(argument.is_complex())
    return isinstance(argument, complex)


def _early_refusal(pure: Any, arguments: Sequence[Any]) -> str | None:
    """For calls that cannot be tried out, or whose arguments a rule would not see as they are."""
    if pure._opname == "index_select" and arguments[2].numel() and not arguments[0].numel():
        return "an empty tensor makes no job that could check the indices"
    tensors = [x for x in arguments[: len(pure._schema.arguments)] if isinstance(x, torch.Tensor)]
    # A float64 number on the CPU is passed as fp32, which is right only if a tensor outranks it.
    if any(x.is_cpu and x.dtype == torch.float64 for x in tensors) and not any(
        x.dim() and x.is_floating_point() for x in tensors
    ):
        return "the device has no type torch.float64"
    return None


def _repeated(x: torch.Tensor) -> list[int]:
    return [d for d in range(x.dim()) if x.shape[d] > 1 and x.stride(d) == 0]


def _declare(b: Builder, argument: Any, is_data: bool) -> Any:
    """An argument as a rule takes it. Data becomes the inputs that plugins/torch/call.hpp binds."""
    if isinstance(argument, list):
        return [_declare(b, item, is_data) for item in argument]
    if isinstance(argument, complex):
        # The call binds a number in its place, and has its value in the key.
        if is_data:
            b.number(torch.float32)
        return complex_constant(b, argument)
    if not isinstance(argument, torch.Tensor):
        require(not isinstance(argument, int) or argument < 2**63, "a number is beyond int64")
        if argument is None or not is_data:
            return argument
        return b.number(_NUMBER_TYPES[type(argument)])
    require(not argument.is_neg(), "a tensor has its sign bit set")
    if argument.is_complex():
        require(argument.dtype == torch.complex64, f"the device has no type {argument.dtype}")
        return _declare(b, argument.item(), True) if argument.is_cpu else complex_input(b, argument)
    if not argument.is_cpu:
        return b.input(spec_of(argument), argument.stride())
    number = _declare(b, argument.item(), True)
    dtype = torch.float32 if argument.dtype == torch.float64 else argument.dtype
    return b.cast(replace(number, weak=False), dtype)
