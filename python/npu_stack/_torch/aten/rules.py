# SPDX-License-Identifier: MIT
"""The table of rules, and how one is applied.

A rule takes the builder, the `Spec` of the operator's first result, and the operator's arguments in
the order of its schema. PyTorch has checked those, and the first result is not empty. A rule may
give its results in another type, and without their dimensions of one element.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import torch

from .builder import TYPES, Builder, Operand, Spec, Value, require

# None stands for a result that the device cannot compute, and a function for one seldom read.
Results = Sequence[Value | Callable[[], Value] | None]
Rule = Callable[..., Value | Results]
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}
# The operators whose rule needs each Scalar as a Python number, and not as an input.
FIXED_SCALARS: set[str] = set()


def rule(*names: str, fixed_scalars: bool = False) -> Callable[[_Rule], _Rule]:
    """Registers a rule for operators such as "add.Tensor", or "space::name" outside ATen."""

    def register(function: _Rule) -> _Rule:
        for name in " ".join(names).split():
            full_name = name if "::" in name else f"aten::{name}"
            RULES[full_name] = function
            if fixed_scalars:
                FIXED_SCALARS.add(full_name)
        return function

    return register


def name_of(operator: Any) -> str:
    """Such as "aten::add.Tensor", for an operator of PyTorch or of ExecuTorch's Edge dialect."""
    schema = getattr(operator, "_schema", None)
    if schema is None:
        return str(getattr(operator, "__name__", operator))
    return f"{schema.name}.{schema.overload_name}" if schema.overload_name else str(schema.name)


def operator_named(name: str) -> Any:
    """None if this release of PyTorch lacks it."""
    space, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, space), base, None), overload or "default", None)


def call(
    operator: Any, arguments: Sequence[Any], function: Callable[..., Any] | None = None
) -> list[torch.Tensor]:
    """The results of the operator, or of a function like it. `arguments` follow its schema."""
    pairs = list(zip(operator._schema.arguments, arguments, strict=False))
    # A number that C++ has wrapped as a tensor reaches Python bare, and needs another overload.
    if any(str(each.type) == "Tensor" and isinstance(x, int | float) for each, x in pairs):
        operator = operator.overloadpacket
    results = (function or operator)(
        *(value for declared, value in pairs if not declared.kwarg_only),
        **{declared.name: value for declared, value in pairs if declared.kwarg_only},
    )
    return list(results) if isinstance(results, tuple) else [results]


def positional(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    rest = operator._schema.arguments[len(args) :]
    return [*args, *(kwargs.get(argument.name, argument.default_value) for argument in rest)]


def apply(
    b: Builder,
    name: str,
    arguments: Sequence[Any],
    specs: Sequence[Spec],
    unread: Collection[int] = (),
) -> list[Value | None]:
    """The operator's results, each just as its spec says. An `unread` one may be None."""
    require(name in RULES, "it has no mapping")
    if name in FIXED_SCALARS:
        for declared, x in zip(operator_named(name)._schema.arguments, arguments, strict=True):
            is_data = isinstance(x, Value) and "Tensor" not in str(declared.type)
            require(not is_data, "an argument is an open size")
    results: Value | Results = [None] * len(specs)
    if specs and (0 not in specs[0].shape or name.startswith("aten::split")):
        results = RULES[name](b, specs[0], *arguments)
    values = [
        (None if i in unread or 0 in specs[i].shape else x()) if callable(x) else x
        for i, x in enumerate([results] if isinstance(results, Value) else results)
    ]
    return [
        b.full(spec, 0) if 0 in spec.shape else x and b.reshape(b.cast(x, spec.dtype), spec.shape)
        for x, spec in zip(values, specs, strict=True)
    ]


def fitting(b: Builder, x: Operand, dtype: torch.dtype) -> Operand:
    """A scalar that PyTorch converts to `dtype` only if it is within that type's range."""
    if dtype == torch.bool or dtype not in TYPES:
        return x
    if b.numbers_fit and (not isinstance(x, Value) or x.weak):
        return x
    real = dtype.is_floating_point
    most = torch.finfo(dtype).max if real else torch.iinfo(dtype).max
    # A negative integer wraps into uint8.
    least = -most if real or dtype == torch.uint8 else -most - 1
    message = f"value cannot be converted to type {dtype} without overflow"
    if not isinstance(x, Value):
        if isinstance(x, float) and dtype == torch.uint8:
            least = 0
        require(not isinstance(x, complex), message)
        require(least <= x <= most or (real and not math.isfinite(x)), message)
        return x
    if x.dtype in (dtype, torch.bool) or dtype == torch.float32:
        return x
    if real or x.dtype.is_floating_point:
        wide = b.cast(x, torch.float32)
        if real:
            size = b.map("abs", wide)
            over = b.test("logical_and", b.test("less", most, size), b.test("less", size, math.inf))
            return b.node("require", [x, b.test("logical_not", over)], message=message)
        low = b.test("less_equal", float(torch.iinfo(dtype).min), wide)
        high = b.test("less", wide, float(most + 1))
    elif dtype == torch.int64:
        return x
    else:
        wide = b.cast(x, torch.int64)
        low, high = b.test("less_equal", least, wide), b.test("less_equal", wide, most)
    return b.node("require", [x, b.test("logical_and", low, high)], message=message)


def promoted(b: Builder, x: Operand, dtype: torch.dtype) -> Value:
    """The operand as arithmetic in `dtype` reads it. Floats compute in fp32, bool in int32."""
    if dtype == torch.bool:
        return b.cast(b.cast(x, dtype), torch.int32)
    if not dtype.is_floating_point:
        require(not dtype.is_complex, f"the device has no type {dtype}")
        return b.cast(x, dtype)
    require(dtype != torch.float64, f"the device has no type {dtype}")
    if isinstance(x, Value) and x.dtype.is_floating_point:
        return x
    # PyTorch rounds a tensor of integers to the result's type first.
    return b.cast(x, dtype if isinstance(x, Value) and x.rank else torch.float32)


def common_type(x: Operand, y: Operand) -> torch.dtype:
    def stand_in(operand: Operand) -> Any:
        if not isinstance(operand, Value):
            return operand
        if operand.weak:
            return torch.zeros((), dtype=operand.dtype, device="cpu").item()
        return torch.empty((0,) * min(operand.rank, 1), dtype=operand.dtype, device="cpu")

    return torch.result_type(stand_in(x), stand_in(y))
