# SPDX-License-Identifier: MIT
"""Layers on volumes, and the rarer ones on pictures, survive ExecuTorch's decompositions."""

import pytest
import torch
from pte_support import Loaded, exported, wholly_delegated
from torch import nn

NETWORKS = {
    (1, 2, 4, 9, 8): lambda: nn.Sequential(
        nn.Conv3d(2, 4, 3, padding=1),
        nn.MaxPool3d(2, 1, dilation=2),
        nn.ConvTranspose3d(4, 3, 2, 2),
        nn.Upsample(scale_factor=1.5, mode="trilinear"),
        nn.AdaptiveAvgPool3d((2, 4, 5)),
    ),
    (1, 3, 8, 6): lambda: nn.Sequential(
        nn.ReflectionPad2d(1),
        nn.Upsample(scale_factor=2.5, mode="bicubic"),
        nn.Upsample((12, 10), mode="nearest-exact"),
        nn.Unfold(3),
        nn.Fold((12, 10), 3),
        nn.PixelUnshuffle(2),
        nn.MaxPool2d(2, 1, dilation=2),
    ),
}


@pytest.mark.parametrize("shape", NETWORKS, ids=["volume", "picture"])
def test_a_network_is_wholly_delegated(shape):
    torch.manual_seed(0)
    net, x = NETWORKS[shape](), torch.randn(shape)
    (got,) = Loaded(wholly_delegated(exported(net, x)).buffer)(x)
    want = net(x)
    torch.testing.assert_close(got, want, rtol=0, atol=1e-4 * want.abs().max().item())
