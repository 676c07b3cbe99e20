# SPDX-License-Identifier: MIT
"""Operators that choose elements by their values."""

import math

import torch

from .builder import Builder, Operand, Spec, Value
from .rules import rule


def _best(b: Builder, out: Spec, x: Value, dim: int, largest: bool) -> list[Value]:
    x = b.reshape(x, x.shape or [1])
    k = out.shape[dim] if out.shape else 1
    return b.results("top_k", [x], axis=dim, k=k, smallest=int(not largest))


@rule("topk")
def topk(
    b: Builder, out: Spec, x: Value, k: int, dim: int, largest: bool, *_: object
) -> list[Value]:
    return _best(b, out, x, dim, largest)


@rule("sort")
def sort(b: Builder, out: Spec, x: Value, dim: int, descending: bool) -> list[Value]:
    return _best(b, out, x, dim, descending)


@rule("sort.stable")
def sort_stably(
    b: Builder, out: Spec, x: Value, _: object, dim: int, descending: bool
) -> list[Value]:
    return _best(b, out, x, dim, descending)


@rule("npu_stack::padded_nonzero")
def padded_nonzero(b: Builder, out: Spec, x: Value) -> list[Value]:
    return b.results("nonzero", [x])


@rule("npu_stack::padded_nms")
def padded_nms(b: Builder, out: Spec, boxes: Value, scores: Value, iou: Operand) -> list[Value]:
    # torchvision sorts the scores, so a NaN comes first.
    scores = b.select(b.test("not_equal", scores, scores), math.inf, scores)
    inputs = [
        b.reshape(boxes, (1, *boxes.shape)),
        b.along(scores, 2, 3),
        b.cast(iou, torch.float32),
    ]
    return b.results("non_max_suppression", inputs, ordered_corners=1)
