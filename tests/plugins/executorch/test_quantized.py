# SPDX-License-Identifier: MIT
"""Quantized models run on integers, and agree with PyTorch's simulation of them."""

import math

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
    output_steps,
    quantized,
    wholly_delegated,
)
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from npu_stack.executorch import NpuQuantizer, quantize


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


def test_calibration_carries_no_state_and_changes_nothing():
    net = Net(lambda n, x: n.layer(n.total.add_(x.mul_(2)) * 1), layer=nn.Linear(4, 4))
    net.register_buffer("total", torch.ones(4))
    x = torch.rand(4)
    once, often = (quantize(exported(net, x), [(x,)] * count) for count in (1, 9))
    assert output_steps(once) == output_steps(often)
    assert net.total.tolist() == often.state_dict["total"].tolist() == [1] * 4
    assert x.max() < 1


@pytest.mark.parametrize("step", [1e-2, 1e-7])
def test_a_result_beyond_its_range_saturates(step):
    """The inputs fill their range, and the results' range is far too small for them."""
    convert = torch.ops.quantized_decomposed

    def rounded(x, scale):
        integers = convert.quantize_per_tensor(x, scale, -5, -128, 127, torch.int8)
        return convert.dequantize_per_tensor(integers, scale, -5, -128, 127, torch.int8)

    def forward(n, x, y):
        x, y, bias = rounded(x, 1.0), rounded(y, 0.5), torch.full([4], 1000.25)
        kernel = rounded(n.weights.weight * 500, 1.0)
        results = (
            *(x + y, x - y, x * y, x.relu(), F.leaky_relu(x, 0.5), x.mean((2, 3)), x @ y.mT),
            *(F.conv2d(x, kernel), F.conv2d(x, kernel, bias), F.conv_transpose2d(x, kernel)),
            *(F.linear(x[..., :4], kernel[..., 0, 0], bias), F.adaptive_avg_pool2d(x, 1)),
            *(F.hardswish(x), F.gelu(x), x.tanh(), torch.cat([x, y], 1), x * math.inf),
        )
        return [rounded(result, step) for result in results]

    net = Net(forward, weights=nn.Conv2d(4, 4, 3, bias=False))
    x, y = (torch.randint(8, 120, (2, 4, 8, 8)) * torch.randn(2, 4, 8, 8).sign() for _ in "xy")
    results = Loaded(wholly_delegated(exported(net, x, y)).buffer)(x, y)
    for i, (got, wanted) in enumerate(zip(results, net(x, y), strict=True)):
        assert ((got - wanted) / step).round().abs().max() <= 1, f"output {i}"


def test_a_sum_too_long_for_the_accumulator_stays_float():
    net, x = nn.Sequential(nn.Linear(70_000, 2, bias=False)), torch.ones(1, 70_000)
    net[0].weight.data.fill_(1)
    (got,) = Loaded(wholly_delegated(quantized(net, x)).buffer)(x)
    torch.testing.assert_close(got, net(x), rtol=0.01, atol=0)


def test_a_concatenation_destroys_none_of_its_parts():
    def head(n, x, raw):
        boxes, scores = n.boxes(x).clamp(0, 640), n.scores(x).sigmoid()
        both = torch.cat([boxes, scores], 1)
        return (
            both[:, 4:] + 0,
            torch.stack([scores, boxes]).permute(1, 2, 0).relu()[..., 0],
            torch.cat([both, both.flatten().view(-1, 8)])[:16, 4:],
            torch.cat([torch.cat([scores, n.middle(x).clamp(0, 7)]), boxes.clamp(0, 49)])[:16],
            n.last(both),
            *(n.last(both.detach()), n.last(both.type_as(x)), n.last(F.elu(both))),
            n.last(torch.cat([boxes.T, scores.T]).T),
            n.last(both.abs().maximum(both)),
            n.last(torch.hstack([raw, scores])),
        )

    layers = {name: nn.Linear(4, 4) for name in ("boxes", "scores", "middle")}
    net = Net(head, last=nn.Linear(8, 4, bias=False), **layers)
    net.boxes.weight.data *= 300
    net.middle.weight.data *= 9
    net.last.weight.data = torch.eye(8)[4:]
    inputs = 2 * torch.randn(16, 4), 640 * torch.rand(16, 4)
    observed = prepare_pt2e(exported(net, *inputs).module(), NpuQuantizer())
    observed(*inputs)
    program = torch.export.export(convert_pt2e(observed), inputs)
    results = Loaded(wholly_delegated(program).buffer)(*inputs)
    torch.testing.assert_close(tuple(results), net(*inputs), rtol=0, atol=0.02)


def test_parts_of_like_range_are_joined_on_integers():
    def block(n, x):
        return n.last(torch.cat([n.a(x).relu(), n.b(x), F.max_pool2d(n.a(x), 1)], 1))

    net = Net(block, a=nn.Conv2d(3, 4, 1), b=nn.Conv2d(3, 4, 1), last=nn.Conv2d(12, 4, 1))
    assert assert_runs_on_integers(net, torch.randn(1, 3, 8, 8))["concat"] == 1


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
