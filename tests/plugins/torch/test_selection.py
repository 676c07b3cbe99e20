# SPDX-License-Identifier: MIT
"""Operators that choose elements by their values, against the CPU and in strict mode."""

import math

import pytest
import torch
import torchvision
from differential import assert_as_on_the_cpu, special_values

TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.int64, torch.bool]


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_a_sort_is_stable_among_special_values(dtype, descending):
    values = special_values(dtype)
    x = values[torch.randint(len(values), (300, 3))]
    assert_as_on_the_cpu(lambda x: x.sort(stable=True, dim=0, descending=descending), x, exact=True)


def test_sampling_from_the_best_logits_compiles_to_one_job():
    def f(logits):
        values, tokens = logits.topk(50)
        return values.softmax(-1).argsort(), tokens

    x = torch.randperm(50_000)[None] / 100
    logits, compiled = x.to("npu"), torch.compile(f, backend="npu")
    jobs = torch.npu.counters().jobs
    torch.testing.assert_close([y.cpu() for y in compiled(logits)], list(f(x)))
    assert torch.npu.counters().jobs == jobs + 1


@pytest.mark.parametrize("share", [0, 0.4, 1])
@pytest.mark.parametrize("shape", [(), (0, 2), (9,), (3, 50, 70)], ids=str)
def test_a_result_has_the_size_that_its_data_give_it(shape, share):
    x, mask = torch.randn(shape), torch.rand(shape) < share
    assert_as_on_the_cpu(torch.nonzero, x * mask)
    assert_as_on_the_cpu(torch.where, mask)
    assert_as_on_the_cpu(torch.masked_select, torch.stack([x, -x]), mask)


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_nms_keeps_torchvisions_boxes(count):
    corners, scores = torch.rand(count, 2), torch.randint(50, (count,)) / 50
    boxes = torch.cat([corners, corners + torch.rand(count, 2) / 4 - 0.01], 1)
    scores[5::300] = math.nan
    assert_as_on_the_cpu(torchvision.ops.nms, boxes, scores, 0.3)


def test_nms_compares_with_the_threshold_as_a_double():
    boxes = torch.tensor([[0.0, 0, 1, 10], [0, 0, 1, 3]])
    assert_as_on_the_cpu(torchvision.ops.nms, boxes, torch.tensor([2.0, 1]), 0.3)
