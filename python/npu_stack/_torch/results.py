# SPDX-License-Identifier: MIT
"""What a call would give on the CPU, found without computing it: shapes and layouts, or an error.

Meta tensors give the shapes, but let through much that the CPU's kernels reject, such as a type or
a scalar that does not fit. So the CPU is also tried on a miniature of the call.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .aten.rules import call
from .aten.strides import dense_strides, memory_order

# A miniature keeps sizes up to this, so a number that names a dimension is never taken for a size.
_SMALL = 8
# Zeros are valid in these whatever the sizes are, and ones in any other tensor.
_ZEROED = ("index", "indices", "mask", "sorter", "target")
# The libraries behind these trust one size to fit another, and would read past a miniature.
_UNCHECKED = ("_fft_c2r", "lstm")
# These take only an `out` that has the result's shape already.
_UNRESIZED = ("_int_mm",)
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def results_of(operator: Any, pure: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    """Meta tensors like the results of `pure`, which is the operator's twin that writes nothing."""
    if pure._opname == "histc" and arguments[0].dtype in _INTEGERS:
        # Libraries pass integers on every device but the CPU, whose kernel takes only floats.
        as_floats = _on_meta(arguments[0]).float(), *arguments[1:4]
        return [x.to(arguments[0].dtype) for x in results_of(pure, pure, as_floats)]
    sizes = {n for x in _tensors(arguments) for n in x.shape if n > _SMALL}
    sizes = set() if pure._opname in _UNCHECKED else sizes
    smaller = {n: _SMALL + 1 + place for place, n in enumerate(sorted(sizes))}
    try:
        samples = _trial(operator, arguments, smaller)
    except Exception:
        # Only the real sizes can tell, since some must divide others.
        if all(n == small for n, small in smaller.items()):
            raise
        samples = _trial(operator, arguments, {})
    results = _shapes(operator, pure, [_with_tensors(_on_meta, each) for each in arguments])
    if operator is not pure:
        return results
    return [_like(sample, x.shape) for x, sample in zip(results, samples, strict=True)]


def _like(sample: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    """With the CPU's type and layout, on which a later view() may count."""
    # Outside training, a batch norm leaves its statistics out.
    if sample.numel() == 0 and shape.numel() != 0:
        return _on_meta(sample)
    order = memory_order(sample.stride()) if sample.dim() == len(shape) else range(len(shape))
    return torch.empty_strided(
        shape, dense_strides(shape, order), dtype=sample.dtype, device="meta"
    )


def _tensors(arguments: Sequence[Any]) -> list[torch.Tensor]:
    items = (x for each in arguments for x in (each if isinstance(each, list) else [each]))
    return [x for x in items if isinstance(x, torch.Tensor)]


def _with_tensors(convert: Callable[[torch.Tensor], torch.Tensor], argument: Any) -> Any:
    if isinstance(argument, list):
        return [_with_tensors(convert, item) for item in argument]
    return convert(argument) if isinstance(argument, torch.Tensor) else argument


def _on_meta(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")


def _trial(
    operator: Any, arguments: Sequence[Any], smaller: Mapping[int, int]
) -> list[torch.Tensor]:
    """`smaller` keeps the order of sizes, and so which are equal."""

    def stand_in(declared: Any, argument: Any) -> Any:
        if isinstance(argument, list):
            return [stand_in(declared, item) for item in argument]
        if isinstance(argument, torch.Tensor):
            if argument.is_cpu:
                return argument.clone()
            if declared.is_out and operator._opname not in _UNRESIZED:
                return torch.empty(0, dtype=argument.dtype, device="cpu")
            shape = [smaller.get(n, n) for n in argument.shape]
            order = memory_order(argument.stride())
            x = torch.empty_permuted(shape, order, dtype=argument.dtype, device="cpu")
            return x.fill_(0 if declared.name in _ZEROED else 1)
        is_size = isinstance(argument, int) and "int" in str(declared.type)
        return smaller.get(argument, argument) if is_size and declared.name != "dtype" else argument

    with torch.no_grad(), torch._C._DisableAutocast():
        return call(operator, list(map(stand_in, operator._schema.arguments, arguments)))


def _shapes(operator: Any, pure: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    name = pure._opname
    if name == "scaled_dot_product_attention" and _is_plain_attention(*arguments):
        query, _, value = arguments[:3]
        return [query.new_empty((*query.shape[:-1], value.shape[-1]))]
    results = call(pure, arguments)
    outs = arguments[len(pure._schema.arguments) :]
    if any(out.dtype != result.dtype for out, result in zip(outs, results, strict=False)):
        raise TypeError("`out` has another type than the result")
    if operator is not pure and not outs:
        x, result = arguments[0], results[0]
        if x.shape != result.shape or not torch.can_cast(result.dtype, x.dtype):
            raise ValueError("the result does not fit in place")
    return results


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
