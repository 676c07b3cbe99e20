# SPDX-License-Identifier: MIT
"""What a call would give on the CPU, found without computing it: shapes and types, or an error.

Meta tensors give the shapes, but let through much that the CPU's kernels reject, such as a type or
a scalar that does not fit. So the CPU is also tried on a miniature of the call.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

# A miniature keeps sizes up to this, so a number that names a dimension is never taken for a size.
_SMALL = 8


def results_of(operator: Any, pure: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    """Meta tensors like the results of `pure`, which is the operator's twin that writes nothing."""
    sizes = {n for x in _tensors(arguments) for n in x.shape if n > _SMALL}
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
    # A norm's statistics may have another type on the CPU, or be left out.
    return results[:1] + [
        x.to(sample.dtype) if sample.numel() else _on_meta(x if x.numel() == 0 else sample)
        for x, sample in zip(results[1:], samples[1:], strict=True)
    ]


def _tensors(arguments: Sequence[Any]) -> list[torch.Tensor]:
    items = (x for each in arguments for x in (each if isinstance(each, list) else [each]))
    return [x for x in items if isinstance(x, torch.Tensor)]


def _with_tensors(convert: Callable[[torch.Tensor], torch.Tensor], argument: Any) -> Any:
    if isinstance(argument, list):
        return [_with_tensors(convert, item) for item in argument]
    return convert(argument) if isinstance(argument, torch.Tensor) else argument


def _on_meta(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")


def _call(operator: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
    pairs = list(zip(operator._schema.arguments, arguments, strict=False))
    results = operator(
        *(value for declared, value in pairs if not declared.kwarg_only),
        **{declared.name: value for declared, value in pairs if declared.kwarg_only},
    )
    return list(results) if isinstance(results, tuple) else [results]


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
            shape = [0] if declared.is_out else [smaller.get(n, n) for n in argument.shape]
            valid = 0 if declared.name in ("index", "indices") else 1
            return torch.full(shape, valid, dtype=argument.dtype, device="cpu")
        is_size = isinstance(argument, int) and "int" in str(declared.type)
        return smaller.get(argument, argument) if is_size and declared.name != "dtype" else argument

    with torch.no_grad(), torch._C._DisableAutocast():
        return _call(operator, list(map(stand_in, operator._schema.arguments, arguments)))


def _shapes(operator: Any, pure: Any, arguments: Sequence[Any]) -> list[torch.Tensor]:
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
