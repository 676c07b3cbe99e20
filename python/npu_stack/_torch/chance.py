# SPDX-License-Identifier: MIT
"""Random operators that read a tensor. plugins/torch/random.cpp has those that only fill one.

The host draws just the noise that the CPU's kernel would, so a seed gives the same result and
leaves the generator in the same state. The device does all that depends on the tensor's values.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .aten import TYPES, Builder, Spec, Value, name_of, rule
from .fallback import fall_back

aten = torch.ops.aten
Generator: TypeAlias = torch.Generator | None

_aten = torch.library.Library("aten", "IMPL")
_ours = torch.library.Library("npu_stack", "FRAGMENT")

_FLOATS = frozenset(dtype for dtype in TYPES if dtype.is_floating_point)
_MOST_CATEGORIES = 1 << 24


# The work on the data. Each fails for the values that the CPU's kernel rejects.


def _within(b: Builder, x: Value, most: float, message: str) -> Value:
    fits = b.test("logical_and", b.test("less_equal", 0.0, x), b.test("less_equal", x, most))
    return b.node("require", [x, fits], message=message)


def _weights(b: Builder, x: Value) -> Value:
    x = _within(b, x, torch.finfo(torch.float32).max, "a probability is negative, infinite or NaN")
    some = b.test("less", 0.0, b.reduce("reduce_max", x, [-1]))
    return b.node("require", [x, some], message="the probabilities of a row are all 0")


@rule("npu_stack::trials")
def trials(b: Builder, out: Spec, noise: Value, p: Value) -> Value:
    return b.test("less", noise, _within(b, p, 1.0, "a probability is not between 0 and 1"))


@rule("npu_stack::deviations")
def deviations(b: Builder, out: Spec, noise: Value, std: Value) -> Value:
    return b.map("mul", noise, _within(b, std, math.inf, "a standard deviation is negative or NaN"))


@rule("npu_stack::race")
def race(b: Builder, out: Spec, noise: Value, weights: Value) -> Value:
    return b.map("div", _weights(b, weights), noise)


def _first_to_reach(b: Builder, rows: Value, levels: Value) -> Value:
    """Its place in a rising row, whose last element reaches every level. It bisects."""
    last = rows.shape[-1] - 1
    place = b.full(Spec(levels.shape, torch.int64), 0)
    for bit in reversed(range(last.bit_length())):
        probe = b.map("minimum", b.map("add", place, (1 << bit) - 1), last)
        short = b.test("less", b.node("gather_elements", [rows, probe], axis=-1), levels)
        place = b.select(short, b.map("add", probe, 1), place)
    return place


@rule("npu_stack::quantiles")
def quantiles(b: Builder, out: Spec, noise: Value, weights: Value) -> Value:
    weights = b.cast(_weights(b, weights), torch.float32)
    sums = b.node("cumulative_sum", [weights], axis=-1)
    shares = b.map("div", sums, b.slice(sums, sums.rank - 1, sums.shape[-1] - 1, 1))
    place = _first_to_reach(b, shares, noise)
    # Each sum is rounded apart, so one may rise at a weight of 0. The last that is not 0 wins then.
    ranks = b.node("cumulative_sum", [b.cast(b.test("less", 0.0, weights), torch.int32)], axis=-1)
    rank = b.map("maximum", b.node("gather_elements", [ranks, place], axis=-1), 1)
    return _first_to_reach(b, ranks, rank)


# The same on the CPU, which is asked for the results' types and to explain a failure.


def _trials_on_cpu(noise: Tensor, p: Tensor) -> Tensor:
    torch.bernoulli(p, generator=torch.Generator("cpu"))
    return noise < p


def _deviations_on_cpu(noise: Tensor, std: Tensor) -> Tensor:
    torch.normal(0.0, std, generator=torch.Generator("cpu"))
    return (noise * std).to(noise.dtype)


def _race_on_cpu(noise: Tensor, weights: Tensor) -> Tensor:
    torch.multinomial(weights, 1, generator=torch.Generator("cpu"))
    return weights / noise


def _quantiles_on_cpu(noise: Tensor, weights: Tensor) -> Tensor:
    torch.multinomial(weights, 2, True, generator=torch.Generator("cpu"))
    sums = weights.float().cumsum(-1)
    return torch.searchsorted(sums / sums[..., -1:], noise)


# ATen's operators. Each gives NotImplemented, having drawn nothing, for what it leaves to the CPU.


def _is_traced(x: Tensor) -> bool:
    return type(x) not in (Tensor, torch.nn.Parameter)


def _drawn(room: Tensor, how: str, *parameters: float, generator: Generator = None) -> Tensor:
    """A traced graph writes nothing in place."""
    if _is_traced(room):
        twin = aten.normal_functional if how == "normal" else getattr(aten, how)
        return twin(room, *parameters, generator=generator)
    return getattr(room, f"{how}_")(*parameters, generator=generator)


def _are_floats(*tensors: Tensor) -> bool:
    return all(x.dtype in _FLOATS and x.device == tensors[0].device for x in tensors)


def _outcomes(x: Tensor, p: Tensor, *, generator: Generator = None) -> Any:
    sizes = zip(reversed(p.shape), reversed(x.shape), strict=False)
    fits = p.dim() <= x.dim() and all(n in (1, whole) for n, whole in sizes)
    if not (fits and _are_floats(p) and x.dtype in TYPES and x.device == p.device):
        return NotImplemented
    noise = _drawn(torch.empty_like(x, dtype=torch.float32), "uniform", generator=generator)
    return torch.ops.npu_stack.trials(noise, p)


def _bernoulli_in_place(x: Tensor, p: Tensor, *, generator: Generator = None) -> Any:
    outcomes = _outcomes(x, p, generator=generator)
    return outcomes if outcomes is NotImplemented else x.copy_(outcomes)


def _bernoulli_out(p: Tensor, *, generator: Generator = None, out: Tensor) -> Tensor:
    return out.resize_(p.shape).bernoulli_(p, generator=generator)


def _bernoulli_like(x: Tensor, p: Tensor, *, generator: Generator = None) -> Any:
    outcomes = _outcomes(x, p, generator=generator)
    return outcomes if outcomes is NotImplemented else outcomes.to(x.dtype)


def _bernoulli(p: Tensor, *, generator: Generator = None) -> Any:
    return _bernoulli_like(p.new_empty(p.shape), p, generator=generator)


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    if train is False or x.dtype not in _FLOATS or x.numel() == 0:
        return NotImplemented
    # Tracing sends dropout() here also to drop all, for which it draws nothing in eager mode.
    if p == 1 and _is_traced(x):
        return x * 0.0, torch.zeros_like(x, dtype=torch.bool)
    kept = _drawn(torch.empty_like(x, dtype=torch.bool), "bernoulli", 1 - p)
    return x * kept * (0.0 if p == 1 else 1 / (1 - p)), kept


def _dropout_gradient(gradient: Tensor, kept: Tensor, scale: float) -> Tensor:
    return gradient * kept * scale


def _normal(mean: Tensor | float, std: Tensor | float = 1.0, *, generator: Generator = None) -> Any:
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if not _are_floats(*tensors):
        return NotImplemented
    room = tensors[0].new_empty(torch.broadcast_tensors(*tensors)[0].shape)
    if isinstance(std, Tensor):
        noise = torch.ops.npu_stack.deviations(_drawn(room, "normal", generator=generator), std)
    else:
        noise = _drawn(room, "normal", 0.0, std, generator=generator)
    return (noise + mean).to(room.dtype)


def _multinomial(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Generator = None
) -> Any:
    if not (_are_floats(weights) and weights.dim() in (1, 2) and count > 0):
        return NotImplemented
    if not (1 if replacement else count) <= weights.shape[-1] <= _MOST_CATEGORIES:
        return NotImplemented
    if count == 1 or not replacement:
        noise = _drawn(torch.empty_like(weights), "exponential", generator=generator)
        speeds = torch.ops.npu_stack.race(noise, weights)
        return speeds.argmax(-1, keepdim=True) if count == 1 else speeds.topk(count).indices
    if _is_traced(weights):
        return NotImplemented
    room = weights.new_empty((*weights.shape[:-1], count), dtype=torch.float64)
    levels = room.uniform_(generator=generator).cpu()
    # The CPU compares fp32 with a double, which is to round that up.
    near = levels.float()
    above = near.where(near >= levels, near.nextafter(torch.ones_like(near)))
    return torch.ops.npu_stack.quantiles(above.to(weights.device), weights)


def _into(function: Callable[..., Any], dtype: torch.dtype | None = None) -> Callable[..., Any]:
    """The `out` variant, for a result of that type or else of the first tensor's."""

    def variant(*args: Any, out: Tensor, generator: Generator = None) -> Any:
        first = next(x for x in args if isinstance(x, Tensor))
        if (out.dtype, out.device) != (dtype or first.dtype, first.device):
            return NotImplemented
        result = function(*args, generator=generator) if out.is_contiguous() else NotImplemented
        return result if result is NotImplemented else out.resize_(result.shape).copy_(result)

    return variant


def _on_cpu(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Wrong arguments also come here, so that they get the CPU's error."""
    device = next(
        x.device for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and not x.is_cpu
    )
    twins, options = tree_map_only(Tensor, Tensor.cpu, (args, kwargs))
    if (generator := kwargs.get("generator")) is not None:
        options["generator"] = torch.Generator("cpu").set_state(generator.get_state())
    results = operator(*twins, **options)
    if any(x.numel() for x in tree_leaves(results)):
        fall_back(name_of(operator), "the device does not take its tensors' types or layout")
    if generator is not None:
        generator.set_state(options["generator"].get_state())
    if not operator._schema.is_mutable:
        return tree_map_only(Tensor, lambda x: x.to(device), results)
    return (kwargs["out"].resize_(results.shape) if "out" in kwargs else args[0]).copy_(results)


def _run(operator: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with torch._C._DisableAutocast():
        result = function(*args, **kwargs)
        return _on_cpu(operator, args, kwargs) if result is NotImplemented else result


_FUNCTIONAL: dict[Any, Callable[..., Any]] = {
    aten.multinomial.default: _multinomial,
    aten.native_dropout.default: _dropout,
    aten.normal.Tensor_Tensor: _normal,
    aten.normal.Tensor_float: _normal,
    aten.normal.float_Tensor: _normal,
}

# For torch.compile, so that the work on the data is part of the graph's job.
DECOMPOSITIONS = _FUNCTIONAL | {
    aten.bernoulli.default: _bernoulli,
    aten.bernoulli.Tensor: _bernoulli_like,
}


def register() -> None:
    for name, on_cpu, dtype in (
        ("trials", _trials_on_cpu, torch.bool),
        ("deviations", _deviations_on_cpu, None),
        ("race", _race_on_cpu, None),
        ("quantiles", _quantiles_on_cpu, torch.int64),
    ):
        _ours.define(f"{name}(Tensor noise, Tensor data) -> Tensor")
        _ours.impl(name, on_cpu, "CPU")
        _ours.impl(name, lambda noise, _, to=dtype: torch.empty_like(noise, dtype=to), "Meta")
    kernels = _FUNCTIONAL | {
        aten.bernoulli_.Tensor: _bernoulli_in_place,
        aten.bernoulli.out: _bernoulli_out,
        aten.multinomial.out: _into(_multinomial, torch.int64),
        aten.native_dropout_backward.default: _dropout_gradient,
        aten.normal.Tensor_Tensor_out: _into(_normal),
        aten.normal.Tensor_float_out: _into(_normal),
        aten.normal.float_Tensor_out: _into(_normal),
    }
    for operator, function in kernels.items():
        kernel = functools.partial(torch._disable_dynamo(_run), operator, function)
        _aten.impl(operator, kernel, "PrivateUse1")
