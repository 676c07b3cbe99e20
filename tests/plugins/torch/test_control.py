# SPDX-License-Identifier: MIT
"""Recurrent layers and torch.cond, each as one job."""

import copy

import pytest
import torch
from torch import nn


def jobs_of(function):
    torch.npu.synchronize()
    before = torch.npu.counters().jobs
    result = function()
    torch.npu.synchronize()
    return result, torch.npu.counters().jobs - before


def assert_close(got, want):
    for ours, theirs in zip(*map(torch.utils._pytree.tree_leaves, (got, want)), strict=True):
        torch.testing.assert_close(ours.cpu(), theirs, rtol=0, atol=1e-4 * theirs.abs().max())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, {}),
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True, "dropout": 0.5}),
        (nn.LSTM, {"num_layers": 2, "proj_size": 5, "bias": False}),
        (nn.GRU, {}),
        (nn.GRU, {"num_layers": 3, "bidirectional": True, "bias": False}),
        (nn.RNN, {"nonlinearity": "relu", "batch_first": True}),
        (nn.RNN, {"bidirectional": True}),
    ],
)
@pytest.mark.parametrize("shape", [(23, 3, 10), (23, 10)])
@torch.no_grad()
def test_a_recurrent_layer_is_one_job(kind, options, shape):
    on_cpu, x = kind(10, 12, **options).eval(), torch.randn(shape)
    layer, on_npu = copy.deepcopy(on_cpu).to("npu"), x.to("npu")
    first, jobs = jobs_of(lambda: layer(on_npu))
    assert_close(first, expected := on_cpu(x))
    assert jobs == 1
    second, jobs = jobs_of(lambda: layer(on_npu, first[1]))
    assert_close(second, on_cpu(x, expected[1]))
    assert jobs == 1


class Choice(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(6, 6), nn.Linear(6, 6)

    def inner(self, x):
        return torch.cond(x[0, 0] > 0, lambda v: self.b(v).sin(), lambda v: v * v.shape[0], (x,))

    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda v: self.a(v).relu(), self.inner, (x,)) + 1


@pytest.mark.parametrize("dynamic", [False, True])
@torch.no_grad()
def test_the_device_takes_the_decisions_of_cond(dynamic):
    torch._dynamo.reset()
    on_cpu = Choice()
    compiled = torch.compile(
        copy.deepcopy(on_cpu).to("npu"), backend="npu", dynamic=dynamic, fullgraph=True
    )
    for rows, first, rest in [(3, 1, 1), (3, 1, -1), (3, -1, -1), (5, -1, -1)]:
        x = torch.rand(rows, 6) * rest
        x[0, 0] = first * 0.1
        on_npu = x.to("npu")
        result, jobs = jobs_of(lambda x=on_npu: compiled(x))
        assert_close(result, on_cpu(x))
        assert jobs == 1
