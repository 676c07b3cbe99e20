# SPDX-License-Identifier: MIT
"""torch.autocast("npu"). The types are those that PyTorch documents for CUDA."""

import copy

import pytest
import torch
import torch.nn.functional as F
from differential import TOLERANCES
from torch import nn
from torch.testing import assert_close

each_type = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)


def assert_near(got, want, dtype):
    tolerance = TOLERANCES[dtype] * want.abs().max().item()
    assert_close(got.float().cpu(), want, rtol=0, atol=tolerance)


def network():
    picture = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()
    return nn.Sequential(*picture, nn.Linear(144, 8), nn.LayerNorm(8), nn.Linear(8, 5)).eval()


@each_type
def test_each_policy(dtype):
    x = torch.rand(2, 4, 4, device="npu")
    low = x.to(dtype)
    with torch.autocast("npu", dtype):
        narrow = x @ low, F.linear(x, x[0]), F.scaled_dot_product_attention(x, low, x)
        narrow += torch.addcmul(low, low, low), low.softmax(0, dtype), low.relu()
        wide = low.exp(), low**3, F.layer_norm(low, (4,)), low.softmax(0), low.sum(), low.cumsum(0)
        wide += torch.addcmul(low, x, low), x.relu(), x.cpu() @ x.cpu()
        assert x.int().sum().dtype == torch.int64
        with torch.autocast("npu", enabled=False):
            wide += (x @ x,)
    assert [each.dtype for each in narrow] == [dtype] * len(narrow)
    assert [each.dtype for each in wide] == [torch.float32] * len(wide)


def test_the_default_is_fp16():
    x = torch.ones(2, 2, device="npu")
    with torch.autocast("npu"):
        assert (x @ x).dtype == torch.float16
    assert torch.npu.is_bf16_supported()


@each_type
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@torch.no_grad()
def test_a_network(dtype, compiled):
    model, x = network(), torch.randn(2, 3, 8, 8)
    expected, before = model(x), torch.npu.counters().macs
    model = torch.compile(model.to("npu"), backend="npu") if compiled else model.to("npu")
    with torch.autocast("npu", dtype):
        result = model(x.to("npu"))
    assert result.dtype == dtype
    assert_near(result, expected, dtype)
    assert torch.npu.counters().macs > before
    assert_close(model(x.to("npu")).cpu(), expected, rtol=1e-4, atol=1e-4)


def test_inside_a_compiled_function():
    @torch.compile(backend="npu", fullgraph=True)
    def products(x):
        with torch.autocast("npu", torch.bfloat16):
            low = x @ x
        return low, x @ x

    x = torch.randn(8, 8)
    low, full = products(x.to("npu"))
    assert (low.dtype, full.dtype) == (torch.bfloat16, torch.float32)
    assert_near(low, (x.bfloat16() @ x.bfloat16()).float(), torch.float16)


@pytest.mark.parametrize(
    "layer",
    [nn.LSTM(8, 8), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)],
    ids=["lstm", "transformer"],
)
@torch.no_grad()
def test_a_whole_layer_takes_a_narrow_input(layer):
    model, x = nn.Sequential(nn.Linear(8, 8), layer).eval(), torch.randn(2, 5, 8)
    expected = model(x)[0]
    with torch.autocast("npu"):
        assert_near(model.to("npu")(x.to("npu"))[0], expected, torch.float16)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_a_step_of_training_with_a_scaler():
    def step(model, x, on):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
        scaler = torch.amp.GradScaler("npu", 256, enabled=on)
        with torch.autocast("npu", enabled=on):
            loss = F.cross_entropy(model(x), torch.tensor([0, 2], device=x.device))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return model.weight.detach()

    model, x = nn.Linear(4, 3), torch.randn(2, 4)
    with torch.npu.strict(False):
        weight = step(copy.deepcopy(model).to("npu"), x.to("npu"), True)
    assert weight.dtype == torch.float32
    assert_near(weight, step(model, x, False), torch.float16)
