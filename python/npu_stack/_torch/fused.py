# SPDX-License-Identifier: MIT
"""The fast path of nn.TransformerEncoder and nn.MultiheadAttention, as other operators.

Given a padding mask, the encoder passes its layers a nested tensor. Its sequences lie end to end,
and the CPU keeps their lengths.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .fallback import on_cpu

_aten = torch.library.Library("aten", "IMPL")
_PADDING_MASK = 1


def register() -> None:
    def add(key: str, kernels: dict[str, Callable[..., Any]]) -> None:
        for name, kernel in kernels.items():
            _aten.impl(name, torch._disable_dynamo(kernel), key)

    add("PrivateUse1", LAYERS)
    add("PrivateUse1", {"_nested_tensor_from_mask": _from_mask})
    add("PrivateUse1", {"_nested_tensor_from_mask_left_aligned": _is_left_aligned})
    add("NestedTensorPrivateUse1", {"_transformer_encoder_layer_fwd": _nested_encoder_layer})
    add("NestedTensorPrivateUse1", {"to_padded_tensor": _to_padded})


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Any element of the mask but 0 hides a key, and a query that sees none gets NaNs."""
    if query is key and key is value:
        parts: Sequence[Tensor] = F.linear(query, weight, bias).chunk(3, -1)
    else:
        parts = [*map(F.linear, (query, key, value), weight.chunk(3), bias.chunk(3))]
    q, k, v = (x.unflatten(-1, (heads, width // heads)).transpose(1, 2) for x in parts)
    if mask is not None:
        mask = mask.bool()
        mask = mask[:, None, None] if mask.dim() == 2 and mask_type == _PADDING_MASK else mask
    weights = None
    if need_weights:
        scores = q @ k.mT / math.sqrt(width // heads)
        weights = (scores if mask is None else scores.masked_fill(mask, -math.inf)).softmax(-1)
        mixed = weights @ v
        weights = weights.mean(1) if average else weights
    elif mask is None:
        mixed = F.scaled_dot_product_attention(q, k, v)
    else:
        mixed = F.scaled_dot_product_attention(q, k, v, ~mask)
        mixed = mixed.masked_fill(mask.all(-1, keepdim=True), math.nan)
    return F.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    scale_1: Tensor,
    shift_1: Tensor,
    scale_2: Tensor,
    shift_2: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(y: Tensor) -> Tensor:
        weights = weight, bias, out_weight, out_bias
        return _attention(y, y, y, width, heads, *weights, mask, False, False, mask_type)[0]

    def feed(y: Tensor) -> Tensor:
        y = F.linear(y, up_weight, up_bias)
        return F.linear(F.gelu(y) if use_gelu else y.relu(), down_weight, down_bias)

    for block, scale, shift in ((attend, scale_1, shift_1), (feed, scale_2, shift_2)):
        if norm_first:
            x = x + block(F.layer_norm(x, [width], scale, shift, epsilon))
        else:
            x = F.layer_norm(x + block(x), [width], scale, shift, epsilon)
    return x


LAYERS: dict[str, Callable[..., Any]] = {
    "_native_multi_head_attention": _attention,
    "_transformer_encoder_layer_fwd": _encoder_layer,
}


def _is_real(lengths: Tensor, padded: int) -> Tensor:
    return torch.arange(padded, device="cpu") < lengths[:, None]


def _nest(x: Tensor, lengths: Tensor) -> Tensor:
    """The first rows of each of [batch, rows, width]."""
    width = x.shape[2]
    places = _is_real(lengths, x.shape[1]).flatten().nonzero()[:, 0]
    rows = x.flatten(0, 1).index_select(0, places.to(x.device))
    sizes = torch.stack([lengths, torch.full_like(lengths, width)], 1)
    strides = torch.tensor([[width, 1]] * len(lengths), device="cpu")
    starts = (lengths.cumsum(0) - lengths) * width
    return torch._nested_view_from_buffer(rows.flatten(), sizes, strides, starts)


def _lengths_of(nested: Any) -> Tensor | None:
    """If it is as `_nest` makes it, and not empty."""
    sizes: Tensor = nested._nested_tensor_size()
    if nested.dim() != 3 or nested.numel() == 0 or not nested.is_contiguous():
        return None
    whole = nested.values().numel() == nested.numel()
    return sizes[:, 0] if whole and bool((sizes[:, 1] == sizes[0, 1]).all()) else None


def _pad(nested: Tensor, lengths: Tensor, padded: int, filler: float) -> Tensor:
    real = _is_real(lengths, padded)
    places = (real.flatten().cumsum(0) - 1).clamp(min=0).view(real.shape)
    rows = F.embedding(places.to(nested.device), nested.values().view(-1, nested.size(2)))
    return rows.masked_fill_((~real)[..., None].to(nested.device), filler)


def _masks(x: Tensor, mask: Tensor) -> bool:
    return x.dim() == 3 and x.numel() > 0 and (mask.shape, mask.dtype) == (x.shape[:2], torch.bool)


def _is_left_aligned(x: Tensor, mask: Tensor) -> Any:
    if not _masks(x, mask):
        return on_cpu(torch.ops.aten._nested_tensor_from_mask_left_aligned.default, x, mask)
    return not (mask[:, 1:] > mask[:, :-1]).any()


def _from_mask(x: Tensor, mask: Tensor, check: bool = True) -> Any:
    if not _masks(x, mask) or (check and not _is_left_aligned(x, mask)):
        return on_cpu(torch.ops.aten._nested_tensor_from_mask.default, x, mask, check)
    return _nest(x, mask.sum(1).cpu())


def _to_padded(nested: Tensor, filler: float, size: Sequence[int] | None = None) -> Any:
    if (lengths := _lengths_of(nested)) is not None:
        batch, longest, width = len(lengths), int(lengths.max()), nested.size(2)
        shape = (batch, longest, width) if size is None else tuple(size)
        if len(shape) == 3 and shape[::2] == (batch, width) and shape[1] >= longest:
            return _pad(nested, lengths, shape[1], filler)
    return on_cpu(torch.ops.aten.to_padded_tensor.default, nested, filler, size)


def _nested_encoder_layer(nested: Tensor, *others: Any) -> Any:
    """Two arguments for a mask may follow the last weights."""
    operator = torch.ops.aten._transformer_encoder_layer_fwd.default
    count = len(operator._schema.arguments) - 3
    lengths = _lengths_of(nested)
    if lengths is None or any(each is not None for each in others[count:]):
        return on_cpu(operator, nested, *others)
    longest = int(lengths.max())
    hidden = (~_is_real(lengths, longest)).to(nested.device)
    padded = _pad(nested, lengths, longest, 0.0)
    return _nest(operator(padded, *others[:count], hidden, _PADDING_MASK), lengths)
