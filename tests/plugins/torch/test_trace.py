# SPDX-License-Identifier: MIT
"""A trace that torch.jit.trace makes on the device gives the CPU's result for other inputs."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn


class Call(nn.Module):
    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer = function, layer

    def forward(self, x):
        return self.function(x) if self.layer is None else self.function(self.layer, x)


def assign(x):
    y = x.new_zeros(x.shape)
    y[:, 0] = x[:, 1]
    return y.transpose(2, 3).contiguous().half().float()


MODELS = {
    "conv1d": lambda: nn.Sequential(nn.Flatten(2), nn.Conv1d(2, 3, 3)),
    "conv2d": lambda: nn.Sequential(nn.Conv2d(2, 2, 3), nn.BatchNorm2d(2), nn.ReLU()),
    "padded": lambda: nn.Conv2d(2, 2, 2, padding="same"),
    "transposed": lambda: nn.ConvTranspose2d(2, 3, 3, stride=2),
    "norms": lambda: nn.Sequential(nn.LayerNorm(6), nn.RMSNorm(6), nn.GroupNorm(1, 2)),
    "pool": lambda: nn.Sequential(nn.MaxPool2d(2), nn.Upsample(scale_factor=2), nn.Linear(6, 3)),
    "attention": lambda: Call(lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True)),
    "copies": lambda: Call(assign),
    "arange": lambda: Call(lambda x: x[..., torch.arange(1, x.shape[3], device=x.device)].cpu()),
    "lstm": lambda: Call(lambda cell, x: cell(x[0, 0])[0], nn.LSTMCell(6, 3)),
    "gru": lambda: Call(lambda cell, x: cell(x[0, 0]), nn.GRUCell(6, 3)),
    "fallback": lambda: Call(lambda x: x.cummax(-1).values + x.median()),
    "conv3d": lambda: nn.Conv3d(1, 2, 2),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("gradients", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_trace_follows_its_input(name, gradients):
    model, (a, b) = MODELS[name]().eval(), torch.randn(2, 1, 2, 6, 6)
    expected = model(b)
    with torch.set_grad_enabled(gradients), torch.npu.strict("fallback" not in name):
        # The first trace has to compile the programs that the second finds.
        for _ in range(2):
            traced = torch.jit.trace(model.to("npu"), a.to("npu"), check_trace=False)
            torch.testing.assert_close(traced(b.to("npu")).cpu(), expected, rtol=1e-4, atol=1e-5)
