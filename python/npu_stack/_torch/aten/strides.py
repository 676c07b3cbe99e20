# SPDX-License-Identifier: MIT
"""The order in which a tensor's dimensions lie in memory."""

from collections.abc import Sequence

import torch


def memory_order(strides: Sequence[int]) -> list[int]:
    """The dimensions, from the outermost. Those that are broadcast stay in place."""
    moving = [d for d, stride in enumerate(strides) if stride]
    ranked = iter(sorted(moving, key=lambda d: -strides[d]))
    return [next(ranked) if stride else d for d, stride in enumerate(strides)]


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> list[int]:
    strides, step = [0] * len(shape), 1
    for d in reversed(order):
        strides[d], step = step, step * max(shape[d], 1)
    return strides


def is_channels_last(picture: torch.Tensor) -> bool:
    """Unlike `is_contiguous`, this puts no guard on an open size."""
    return picture.dim() in (4, 5) and isinstance(picture.stride(1), int) and picture.stride(1) == 1
