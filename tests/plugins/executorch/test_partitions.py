# SPDX-License-Identifier: MIT
"""What is delegated, what is left to ExecuTorch's CPU kernels, and what passes between them."""

import pytest
import torch
import torch.nn.functional as F
from pte_support import (
    Loaded,
    Net,
    exported,
    kinds,
    output_steps,
    quantized,
    wholly_delegated,
)
from torch import nn

import npu_stack
from npu_stack.executorch import NpuPartitioner, lower


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def with_a_cpu_operator():
    def forward(n, x, y):
        return n.last(torch.atan(n.first(x))), n.last(y)

    net = Net(forward, first=nn.Linear(8, 8), last=nn.Linear(8, 8))
    return net, torch.randn(8, 8), torch.randn(8, 8)


def test_a_float_transformer_layer_is_wholly_delegated():
    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
    net = nn.Sequential(nn.Embedding(20, 16), layer)
    tokens = torch.randint(20, (2, 5))
    (got,) = Loaded(wholly_delegated(exported(net, tokens)).buffer)(tokens)
    torch.testing.assert_close(got, net(tokens))


def test_the_cpu_runs_the_rest_and_is_named_with_the_reason():
    net, *inputs = with_a_cpu_operator()
    program, partitioner = quantized(net, *inputs), NpuPartitioner()
    with pytest.warns(UserWarning, match="1 x aten::atan: it has no mapping"):
        lowered = lower(program, partitioner)
    assert [node.operator for node in partitioner.placement if node.reason] == ["aten::atan"]
    # Every layer, on either side of the CPU's turn, is an integer one.
    assert (kinds(lowered)["quantize"], kinds(lowered)["dequantize"]) == (3, 3)
    results = Loaded(lowered.buffer)(*inputs, jobs=2)
    expected = program.module()(*inputs)
    for got, wanted, step in zip(results, expected, output_steps(program), strict=True):
        torch.testing.assert_close(got, wanted, atol=1.01 * step, rtol=0)


def test_a_partitioner_that_takes_nothing_says_so_once(monkeypatch):
    monkeypatch.setenv("NPU_STRICT", "off")
    with pytest.warns(UserWarning, match="the NPU takes nothing") as warned:
        lower(exported(Net(lambda n, x: x.atan()), torch.ones(3)), NpuPartitioner())
    assert sum("left to the CPU" in str(each.message) for each in warned) == 1


@pytest.mark.parametrize("word", ["1", "true"])
def test_strict_mode_refuses_the_cpu(monkeypatch, word):
    monkeypatch.setenv("NPU_STRICT", word)
    with pytest.raises(npu_stack.Error, match=r"strict mode(.|\n)*aten::atan"):
        lower(exported(*with_a_cpu_operator()), NpuPartitioner())


def test_a_shape_without_a_bound_is_left_to_the_cpu():
    net = Net(lambda n, x, y: (x.relu(), y.relu()))
    x, y = torch.randn(4, 3), torch.randn(5)
    sizes = {"inputs": ({0: torch.export.Dim("batch")}, None)}
    program = torch.export.export(net, (x, y), dynamic_shapes=sizes)
    with pytest.warns(UserWarning, match="1 x aten::relu: a size has no upper bound"):
        loaded = Loaded(lower(program, NpuPartitioner()).buffer)
    torch.testing.assert_close(tuple(loaded(x[:2], y)), net(x[:2], y))


def test_a_buffer_keeps_its_changes_between_runs():
    net = Net(lambda n, x: n.total.add_(x) * 2)
    net.register_buffer("total", torch.ones(4))
    x = torch.arange(4.0)
    loaded = Loaded(lower(exported(net, x), NpuPartitioner(strict=True)).buffer)
    (first,), (second,) = loaded(x), loaded(x)
    torch.testing.assert_close((first, second), (2 + 2 * x, 2 + 4 * x))


def test_tensors_may_be_channels_last():
    def forward(n, x, volume):
        y = n.norm(n.conv(x))
        return y, F.adaptive_avg_pool2d(y, 1), volume * 2

    net = Net(forward, conv=nn.Conv2d(3, 8, 3), norm=nn.BatchNorm2d(8))
    x = torch.randn(2, 3, 7, 6).contiguous(memory_format=torch.channels_last)
    volume = torch.randn(2, 3, 4, 5, 6).contiguous(memory_format=torch.channels_last_3d)
    results = Loaded(wholly_delegated(exported(net, x, volume)).buffer)(x, volume)
    torch.testing.assert_close(tuple(results), net(x, volume))


def test_other_types_scalars_and_constants_cross_the_boundary():
    def forward(n, half, index, scalar):
        return half + 1, index > 2, index * 3, scalar * 2, torch.arange(3) * 2, half

    inputs = torch.randn(3, 2).half(), torch.arange(5), torch.tensor(1.5)
    net = Net(forward)
    lowered = lower(exported(net, *inputs), NpuPartitioner(strict=True))
    torch.testing.assert_close(tuple(Loaded(lowered.buffer)(*inputs)), net(*inputs))


def test_a_bad_option_is_refused_at_once():
    with pytest.raises(npu_stack.Error, match="colour"):
        NpuPartitioner(colour="red")
