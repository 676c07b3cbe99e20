# SPDX-License-Identifier: MIT
"""Eager mode: makes the program for a call, when the C++ kernel has none for its shapes."""

from collections.abc import Sequence
from typing import Any

import torch

from . import composed, fallback, programs
from .aten import RULES, Builder, Spec, Unsupported, Value, apply, name_of
from .aten.fx import spec_of
from .aten.rules import require

# PyTorch makes these of operators that we have, at no loss.
_LEFT_TO_PYTORCH = frozenset(
    "_convolution _to_copy _unsafe_index _unsafe_view arange clone empty empty_like full full_like "  # noqa: SIM905
    "lift_fresh_copy max_pool2d_with_indices new_empty new_full new_ones new_zeros ones ones_like "
    "scalar_tensor select_scatter slice_scatter zeros zeros_like".split()
)
# PyTorch would take these apart into many jobs, or into an operator that we lack.
COMPOSITES = frozenset(("layer_norm", "max_pool2d", "rms_norm", "scaled_dot_product_attention"))
_IN_PLACE_ONLY = frozenset(("copy", "sequence"))

_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float32}

_library = torch.library.Library("npu_stack", "FRAGMENT")

# For each operator that reaches `plan`: itself, and its twin that writes no argument.
OPERATORS: dict[str, tuple[Any, Any]] = {}


def _find(name: str) -> Any:
    space, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, space), base, None), overload or "default", None)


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
    ]


def _has_kernel(operator: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(name_of(operator), key))


def enable() -> None:
    _define_operators()
    for name in RULES:
        operator = _find(name) if name.startswith(("aten::", "npu_stack::")) else None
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
                    torch.ops.npu_stack.enable(name_of(variant), composite)


def _define_operators() -> None:
    everywhere = "CompositeExplicitAutograd"
    _library.define(
        "plan(str name, Any[] arguments, int[] variables) -> (int, Tensor[], str, bool)"
    )
    _library.impl("plan", _plan, everywhere)
    _library.define("fall_back(str name, str reason) -> ()")
    _library.impl("fall_back", fallback.fall_back, everywhere)

    composed.register(_library)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _plan(
    name: str, arguments: Sequence[Any], variables: Sequence[int]
) -> tuple[int, list[torch.Tensor], str, bool]:
    """The fields of `Plan` in plugins/torch/operators.cpp."""
    operator, pure = OPERATORS[name]
    count = len(pure._schema.arguments)
    with torch._C.DisableTorchFunction():
        if pure._opname == "index" and any(map(_is_mask, arguments[1])):
            return 0, [], "a mask makes the shape depend on data", False
        try:
            results = _results(operator, pure, [_on_meta(each) for each in arguments])
        except Exception as error:
            return 0, [], f"its shapes cannot be worked out ({error})", True
        specs = [spec_of(result) for result in results]
        written = arguments[count:] or arguments[: operator is not pure]
        if any(x.shape != result.shape for x, result in zip(written, results, strict=False)):
            return 0, results, "", False
        if not any(result.numel() for result in results):
            return 0, results, "", False
        try:
            b = Builder()
            b.draft.name = name
            values = [
                _declare(b, argument, i in variables or "Tensor" in str(declared.type))
                for i, (argument, declared) in enumerate(
                    zip(arguments, operator._schema.arguments, strict=True)
                )
            ]
            computed = apply(b, name_of(pure), values[:count], specs)
            for value, like in zip(computed, written or results, strict=True):
                if value is None:
                    raise Unsupported("the device cannot compute one of its results")
                for d in _repeated(like):
                    require(pure._opname in ("fill", "zero"), "it writes an element twice")
                    value = b.slice(value, d, 0, 1)
                b.output(b.cast(value, like.dtype), like.stride())
            return programs.load(b), results, "", False
        except Unsupported as error:
            return 0, [], str(error), any(map(_repeated, written))


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _repeated(x: torch.Tensor) -> list[int]:
    return [d for d in range(x.dim()) if x.shape[d] > 1 and x.stride(d) == 0]


def _declare(b: Builder, argument: Any, is_data: bool) -> Any:
    """An argument as a rule takes it. Data becomes the inputs that plugins/torch/call.hpp binds."""
    if isinstance(argument, list):
        return [_declare(b, item, is_data) for item in argument]
    require(not isinstance(argument, complex), "the device has no complex numbers")
    if not isinstance(argument, torch.Tensor):
        if argument is None or not is_data:
            return argument
        return Value(b.input(Spec((), _NUMBER_TYPES[type(argument)])).tensor, (), weak=True)
    require(not argument.is_neg(), "a tensor has its sign bit set")
    if not argument.is_cpu:
        return b.input(spec_of(argument), argument.stride())
    number = _declare(b, argument.item(), True)
    return b.cast(
        Value.of(number.tensor), number.dtype if argument.itemsize == 8 else argument.dtype
    )


def _on_meta(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_on_meta(item) for item in argument]
    if not isinstance(argument, torch.Tensor):
        return argument
    return torch.empty_strided(
        argument.shape, argument.stride(), dtype=argument.dtype, device="meta"
    )


def _call(operator: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    pairs = list(zip(operator._schema.arguments, arguments, strict=False))
    results = operator(
        *(value for declared, value in pairs if not declared.kwarg_only),
        **{declared.name: value for declared, value in pairs if declared.kwarg_only},
    )
    return list(results) if isinstance(results, tuple) else [results]


def _results(operator: Any, pure: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    """Meta tensors like the results of `pure`. Raises if PyTorch objects to the arguments."""
    name = pure._opname
    if name == "scaled_dot_product_attention" and _is_plain_attention(*arguments):
        query, _, value = arguments[:3]
        return [query.new_empty((*query.shape[:-1], value.shape[-1]))]
    results = _call(pure, arguments)
    if name == "convolution" and any(map(_is_channels_last, arguments[:2])):
        results = [torch.empty_like(results[0], memory_format=torch.channels_last)]
    outs = arguments[len(pure._schema.arguments) :]
    if any(out.dtype != result.dtype for out, result in zip(outs, results, strict=False)):
        raise TypeError("`out` has another type than the result")
    if operator is not pure and not outs:
        x, result = arguments[0], results[0]
        if x.shape != result.shape or not torch.can_cast(result.dtype, x.dtype):
            raise ValueError("the result does not fit in place")
    return results


def _is_channels_last(x: torch.Tensor) -> bool:
    return bool(x.dim() == 4 and x.stride(1) < x.stride(3) <= x.stride(2))


def _is_plain_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    dropout: float,
    causal: bool,
    scale: float | None,
    grouped: bool,
) -> bool:
    """Decoding has a new shape at each token, and PyTorch takes milliseconds to check one."""
    if not (query.dim() == key.dim() == 4 and query.dtype == key.dtype == value.dtype):
        return False
    batch, heads, rows, depth = query.shape
    groups, columns = key.shape[1:3]
    scores = (batch, heads, rows, columns)
    return (
        key.shape == (batch, groups if grouped else heads, columns, depth)
        and value.shape[:-1] == key.shape[:-1]
        and groups > 0
        and heads % groups == 0
        and (
            mask is None
            or (
                not causal
                and mask.dim() == 4
                and mask.dtype in (torch.bool, query.dtype)
                and all(n in (1, whole) for n, whole in zip(mask.shape, scores, strict=True))
            )
        )
    )
