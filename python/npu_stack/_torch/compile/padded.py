# SPDX-License-Identifier: MIT
"""Lowers nodes whose values are padded to a bucket.

Most operators do not mind the padding. Those that mix the elements of a padded dimension get it
masked first, and those that find elements by their place get the places as data. For any other,
`Unsupported` says that the program must be compiled for each exact shape.

A job must fail just when it would without padding. So an index is checked against the real size,
and an operator that fails on some values is not shown those in the padding.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from ..aten import Operand, Spec, Value, apply, lower_node, name_of, require
from ..aten.fx import COND, Values, spec_of
from ..aten.layout import RESHAPES
from ..aten.logic import limit
from ..aten.reduction import folded
from ..aten.rules import positional
from . import symbols
from .bucket import Bucket
from .symbols import Sizes, is_open


@dataclass
class _Call:
    bucket: Bucket
    args: list[Any]  # as the operator's rule takes them
    shapes: list[Any]  # the same, with a real shape in place of each tensor
    shape: Sizes  # the real one of the first result
    out: Spec

    def mask(self, index: int, dims: list[int] | None, filler: Operand) -> None:
        shape = self.shapes[index]
        dims = list(range(len(shape))) if dims is None else dims
        self.args[index] = self.bucket.masked(self.args[index], shape, dims, filler)

    def require_static(self, dims: list[int] | range) -> None:
        require(not any(is_open(self.shapes[0][d]) for d in dims), "it works along an open size")
        numbers = [n for arg in self.shapes if isinstance(arg, list) for n in arg] + self.shapes
        require(not any(hasattr(n, "free_symbols") for n in numbers), "an argument is an open size")


# It gives the result, or else prepares the arguments for the operator's usual rule.
_Handler = Callable[[_Call], Value | None]
_HANDLERS: dict[str, _Handler] = {}


def _handles(names: str) -> Callable[[_Handler], _Handler]:
    """By name alone, for all of an operator's overloads."""

    def register(handler: _Handler) -> _Handler:
        for name in names.split():
            _HANDLERS[name if "::" in name else f"aten::{name.partition('.')[0]}"] = handler
        return handler

    return register


def lower_padded(bucket: Bucket, node: fx.Node, values: Values) -> Any:
    b, sources = bucket.b, node.all_input_nodes
    if node.target is operator.getitem or not (
        any(map(symbols.is_number, sources))
        or any(any(True for _ in symbols.open_sizes(each)) for each in (node, *sources))
    ):
        return lower_node(b, node, values, bucket.examples)
    require(node.target is not COND, "it has no rule for an open size")

    def real(of: fx.Node) -> Any:
        value = of.meta["val"]
        return symbols.size_of(value) if symbols.is_number(of) else symbols.shape_of(value)

    def arguments(convert: Callable[[fx.Node], Any]) -> list[Any]:
        return positional(node.target, *fx.map_arg((node.args, node.kwargs), convert))

    b.name, name, example = node.name, name_of(node.target), bucket.examples(node)
    several = isinstance(example, list)
    specs = [spec_of(each) for each in (example if several else [example])]
    shape = symbols.shape_of(symbols.tensors_of(node)[0])
    call = _Call(bucket, arguments(values.__getitem__), arguments(real), shape, specs[0])
    # ExecuTorch has a copy in place of each view.
    packet = name.partition(".")[0]
    handler = _HANDLERS.get(packet) or _HANDLERS.get(packet.removesuffix("_copy"))
    pointwise = torch.Tag.pointwise in getattr(node.target, "tags", ())
    require(handler or pointwise, "it has no rule for an open size")
    if handler and (result := handler(call)):
        return b.reshape(b.cast(result, call.out.dtype), call.out.shape)
    results = apply(b, name, call.args, specs)
    return results if several else results[0]


@_handles(
    "_to_copy alias arange copy detach empty empty_like expand fill full full_like "
    "_prelu_kernel hardswish lift_fresh_copy masked_fill new_empty new_full new_ones new_zeros "
    "ones ones_like permute rsub scalar_tensor stack t transpose where zero zeros zeros_like "
    "hardshrink log_sigmoid_forward mish softplus softshrink threshold "
    "dim_order_ops::_to_dim_order_copy dim_order_ops::_clone_dim_order "
    "quantized_decomposed::quantize_per_tensor quantized_decomposed::dequantize_per_tensor"
)
def _indifferent(call: _Call) -> None:
    pass


@_handles("div floor_divide fmod pow remainder")
def _fails_on_some_integers(call: _Call) -> None:
    second = call.args[1]
    if not call.out.dtype.is_floating_point and isinstance(second, Value) and second.rank:
        call.mask(1, None, 1)


@_handles("tril triu cummax cummin cumprod cumsum logcumsumexp")
def _looks_back_only(call: _Call) -> None:
    call.require_static([])


@_handles(
    "_adaptive_avg_pool2d _native_batch_norm_legit_no_training avg_pool2d convolution max_pool2d "
    "max_pool2d_with_indices pixel_shuffle upsample_bilinear2d upsample_nearest2d"
)
def _on_each_sample(call: _Call) -> None:
    rank = len(call.shapes[0])
    call.require_static(range(1, rank))
    others = [shape for shape in call.shapes[1:] if isinstance(shape, tuple)]
    require(not any(is_open(n) for shape in others for n in shape), "its weights' size is open")


@_handles("native_batch_norm")
def _batch_norm(call: _Call) -> None:
    require(not call.args[5], "its statistics are those of a padded batch")
    _on_each_sample(call)


@_handles("layer_norm native_layer_norm rms_norm")
def _norm(call: _Call) -> None:
    call.require_static(range(-len(call.args[1]), 0))


@_handles("split split_with_sizes unbind")
def _split(call: _Call) -> None:
    call.require_static([call.args[-1]])


def _along(names: str, argument: int) -> None:
    """For operators that work along the dimensions which that argument names."""

    @_handles(names)
    def handle(call: _Call) -> None:
        call.require_static(folded(call.args[0], call.args[argument]))


_along("flip glu std std_mean var var_mean", 1)
_along("linalg_vector_norm roll topk", 2)
_along("sort", -2)


@_handles("repeat")
def _repeat(call: _Call) -> None:
    last = reversed(call.args[1][-len(call.shapes[0]) :]) if call.shapes[0] else ()
    call.require_static([-1 - d for d, count in enumerate(last) if count != 1])


@_handles("nll_loss_forward")
def _likelihood(call: _Call) -> None:
    call.require_static([-1])
    call.mask(1, None, call.args[4])


@_handles("scatter scatter_add scatter_reduce")
def _scatter(call: _Call) -> None:
    """What the padding holds is then written to the padding."""
    table, dim, indices = call.shapes[:3]
    opens = [[is_open(n) and n for n in shape] for shape in (table, indices)]
    require(opens[0] == opens[1], "its indices have other open sizes")
    call.require_static([dim] if table else [])
    call.mask(2, None, 0)


@_handles(RESHAPES)
def _reshape(call: _Call) -> Value:
    return call.bucket.reshape(call.args[0], call.shapes[0], call.shape)


def _reduction(names: str, neutral: Callable[[torch.dtype], Operand]) -> None:
    @_handles(names)
    def handle(call: _Call) -> None:
        x = call.args[0]
        call.mask(0, folded(x, call.args[1] if call.args[1:] else None), neutral(x.dtype))


_reduction("sum nansum any", lambda _: 0)
_reduction("prod all", lambda _: 1)
_reduction("max amax logsumexp _softmax _safe_softmax _log_softmax", lambda dtype: limit(dtype, -1))
_reduction("min amin", lambda dtype: limit(dtype, 1))


def _position(name: str, sign: int) -> None:
    """The first of equal elements wins, and real ones come before the padding."""

    @_handles(name)
    def handle(call: _Call) -> None:
        (x, dim, _), shape = call.args, call.shapes[0]
        if dim is None:
            # The place is counted among the real elements alone.
            flat = call.bucket.b.reshape(call.bucket.gather(x, shape), [x.size])
            call.args[0], call.shapes[0] = flat, (math.prod(shape),)
        call.mask(0, folded(call.args[0], dim), limit(x.dtype, sign))


_position("argmax", -1)
_position("argmin", 1)


@_handles("mean")
def _mean(call: _Call) -> Value:
    b, dims = call.bucket.b, folded(call.args[0], call.args[1])
    call.mask(0, dims, 0)
    count = call.bucket.number(math.prod(call.shapes[0][d] for d in dims))
    total = b.reduce("sum", b.cast(call.args[0], torch.float32), dims)
    return b.map("div", total, b.cast(count, torch.float32))


@_handles("mm bmm mv dot addmm baddbmm")
def _product(call: _Call) -> None:
    call.require_static([])
    first = 0 if len(call.args) == 2 else 1
    call.mask(first, [-1], 0)
    call.mask(first + 1, [max(len(call.shapes[first + 1]) - 2, 0)], 0)


@_handles("scaled_dot_product_attention")
def _attention(call: _Call) -> None:
    require(not is_open(call.shapes[0][-1]), "its heads' size is open")
    if call.args[7]:
        require(not any(is_open(shape[-3]) for shape in call.shapes[:3]), "its groups are open")
    b, keys, mask = call.bucket.b, call.shapes[1][-2], call.args[3]
    if not is_open(keys):
        return
    real = call.bucket.real(keys)
    call.mask(2, [-2], 0)
    if mask is None or mask.dtype == torch.bool:
        call.args[3] = b.test("logical_and", mask, real) if mask else real
    else:
        call.mask(1, [-2], 0)
        call.args[3] = b.select(real, mask, -math.inf)


def _places(call: _Call, index: Value, shape: Sizes, dim: int) -> Value:
    """Indices, of that real shape, into a dimension of the first argument.

    One that is out of the real range is put beyond the padding, where the device refuses it.
    """
    b, size = call.bucket.b, call.shapes[0][dim] if call.shapes[0] else 1
    index = b.cast(index, torch.int64)
    ends = b.test("less_equal", 0, index), b.test("less", index, call.bucket.number(size))
    index = b.select(b.test("logical_and", *ends), index, call.bucket.padded(size))
    return call.bucket.masked(index, shape, [*range(index.rank)], 0)


def _look_up(call: _Call, argument: int, dim: int) -> None:
    call.args[argument] = _places(call, call.args[argument], call.shapes[argument], dim)


@_handles("embedding")
def _embedding(call: _Call) -> None:
    _look_up(call, 1, 0)


@_handles("index_select gather")
def _gather(call: _Call) -> None:
    _look_up(call, 2, call.args[1])


def _from_either_end(call: _Call, index: Operand, dim: int) -> Value:
    b, size = call.bucket.b, call.bucket.number(call.shapes[0][dim])
    return b.node("wrap_indices", [b.cast(index, torch.int64), b.cast(size, torch.int64)])


@_handles("index _unsafe_index")
def _index(call: _Call) -> None:
    call.args[1] = [
        each and _places(call, _from_either_end(call, each, d), shape, d)
        for d, (each, shape) in enumerate(zip(call.args[1], call.shapes[1], strict=True))
    ]


@_handles("select")
def _select(call: _Call) -> Value | None:
    x, dim, index = call.args
    if isinstance(index, int) and (index >= 0 or not is_open(call.shapes[0][dim])):
        return None
    return call.bucket.b.take(x, dim, _places(call, _from_either_end(call, index, dim), (), dim))


@_handles("slice")
def _slice(call: _Call) -> Value:
    b, (x, dim, start, _, step) = call.bucket.b, call.args
    start, count = start or 0, call.out.shape[dim]
    if isinstance(start, int) and isinstance(step, int):
        first = start if start >= 0 or is_open(call.shapes[0][dim]) else start + x.shape[dim]
        if first >= 0 and first + (count - 1) * step < x.shape[dim]:
            return b.slice(x, dim, first, count, step)
    origin = b.map("maximum", _from_either_end(call, start, dim), 0)
    places = b.map("add", b.map("mul", b.iota(count), step), origin)
    return b.take(x, dim, b.map("minimum", places, x.shape[dim] - 1))


@_handles("cat")
def _cat(call: _Call) -> Value:
    bucket, b, dim = call.bucket, call.bucket.b, call.args[1]
    parts = [
        (x, shape[dim]) for x, shape in zip(call.args[0], call.shapes[0], strict=True) if x.size
    ]
    joined = b.concat([b.cast(x, call.out.dtype) for x, _ in parts], dim)
    require(joined.shape == call.out.shape, "its parts do not add up to the padded size")
    places = index = b.iota(joined.shape[dim])
    end = 0
    for x, size in parts[:-1]:
        end += size
        if is_open(size):
            beyond = b.map("add", index, bucket.number(x.shape[dim] - size))
            index = b.select(b.test("less", places, bucket.number(end)), index, beyond)
    if index is places:
        return joined
    return b.take(joined, dim, b.map("minimum", index, joined.shape[dim] - 1))
