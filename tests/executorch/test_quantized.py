# SPDX-License-Identifier: MIT
"""Quantized models run on integers, and agree with PyTorch's simulation of them."""

import pytest
import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import (
    XNNPACKQuantizer,
    get_symmetric_quantization_config,
)
from pte_support import (
    Loaded,
    Net,
    assert_all_integer,
    assert_within_steps,
    exported,
    kinds,
    quantized,
    wholly_delegated,
)
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from npu_stack.executorch import quantize


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def assert_runs_on_integers(module, *inputs, steps=1):
    program = quantized(module, *inputs)
    lowered = wholly_delegated(program)
    assert_all_integer(lowered, len(inputs), len(program.graph.output_node().args[0]))
    assert_within_steps(program, lowered, inputs, steps)
    return kinds(lowered)


def test_a_weight_shared_by_two_layers():
    # Each layer sees another range, so the bias that they also share takes other steps in each.
    net = Net(lambda n, x, y: (n.a(x), n.b(y)), a=nn.Linear(16, 16), b=nn.Linear(16, 16))
    net.b.weight, net.b.bias = net.a.weight, net.a.bias
    found = assert_runs_on_integers(net, torch.randn(2, 3, 16), torch.randn(4, 16) / 10)
    assert found["fully_connected"] == 2


def test_a_one_channel_input():
    net = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2))
    found = assert_runs_on_integers(net, torch.randn(2, 1, 12, 10))
    assert (found["conv_2d"], found["clamp"]) == (1, 0)


def test_a_permute_of_five_dimensions():
    def shuffle(n, x):
        return n.conv(x).reshape(2, 3, 4, 5, 6).permute(3, 0, 4, 2, 1).contiguous()

    assert_runs_on_integers(Net(shuffle, conv=nn.Conv2d(3, 12, 1)), torch.randn(2, 3, 5, 6))


def test_each_kind_of_layer():
    net = Net(
        lambda n, x, y: (n.grouped(x), n.depthwise(x), n.transposed(x), n.line(y)),
        grouped=nn.Conv2d(4, 6, (3, 2), stride=2, dilation=(2, 1), groups=2),
        depthwise=nn.Conv2d(4, 8, 3, padding="same", groups=4, bias=False),
        transposed=nn.ConvTranspose2d(4, 5, 3, stride=2, padding=1, output_padding=1),
        line=nn.Conv1d(3, 7, 3),
    )
    assert_runs_on_integers(net, torch.randn(1, 4, 9, 8), torch.randn(2, 3, 11))


def test_each_operator_that_follows_a_layer():
    def follow(n, x):
        a, b = n.a(x), n.b(x)
        return (
            *(a + b, F.relu6(a - b), a * b, torch.cat([a, b], 1), a.mean(3), a[:, 1:3, ::2]),
            *(a.sigmoid(), a.tanh(), F.hardswish(a), F.gelu(a), F.leaky_relu(a), a.clamp(-1, 2)),
            F.avg_pool2d(a, 3, 2, 1),
            F.adaptive_avg_pool2d(b, 1),
        )

    net = Net(follow, a=nn.Linear(8, 8, bias=False), b=nn.Linear(8, 8, bias=False))
    assert_runs_on_integers(net, 2 * torch.randn(1, 4, 8, 8))


def test_what_has_no_integer_form_stays_float_on_the_device():
    def block(n, x, mask):
        return n.kept(n.norm((n.first(x) + mask).softmax(-1))), n.huge_bias(x)

    layers = {name: nn.Linear(8, 8) for name in ("first", "kept", "huge_bias")}
    net = Net(block, norm=nn.LayerNorm(8), **layers)
    net.huge_bias.bias.data[0] = 1e6
    inputs = torch.randn(8, 8), torch.full((8, 8), -1e30).triu(1)
    program = quantized(net, *inputs, keep_float=["kept"])
    assert torch.equal(program.state_dict["kept.weight"], net.kept.weight)
    results = Loaded(wholly_delegated(program).buffer)(*inputs)
    torch.testing.assert_close(tuple(results), program.module()(*inputs))


def test_another_quantizers_model_runs_on_integers_too():
    net, x = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU()), torch.randn(1, 3, 8, 8)
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config())
    observed = prepare_pt2e(exported(net, x).module(), quantizer)
    observed(x)
    program = torch.export.export(convert_pt2e(observed), (x,))
    lowered = wholly_delegated(program)
    assert_all_integer(lowered)
    assert_within_steps(program, lowered, [x], 1)


def test_quantizing_loses_no_write_in_place():
    def overwrite(n, x):
        y = n.first(x)
        y[:, :4].add_(y[:, 4:])
        y[0].relu_()
        return n.second(y)

    net, x = Net(overwrite, first=nn.Linear(8, 8), second=nn.Linear(8, 8)), torch.randn(16, 8)
    torch.testing.assert_close(quantized(net, x).module()(x), net(x), atol=0.03, rtol=0)


def test_bad_calibration_is_refused():
    x = torch.randn(1, 4)
    program = exported(nn.Sequential(nn.Linear(4, 4)), x)
    with pytest.raises(ValueError, match="at least one"):
        quantize(program, [])
    with pytest.raises(ValueError, match="NaN"):
        quantize(program, [(x / 0,)])
    with pytest.raises(TypeError, match="tuple"):
        quantize(program, [x])
    with pytest.raises(ValueError, match="no module head"):
        quantize(program, [(x,)], keep_float=["0", "head"])
