# SPDX-License-Identifier: MIT
"""MobileNet V2's architecture, with seeded weights."""

import os

import torch
import torchvision
from PIL import Image
from pte_support import Loaded, assert_all_integer, kinds, quantized, wholly_delegated
from torchvision.transforms.functional import to_tensor


def test_mobilenet_v2_is_wholly_delegated():
    torch.manual_seed(0)
    net = torchvision.models.mobilenet_v2()
    x = to_tensor(Image.open(os.environ["NPU_DEMO_PICTURE"]).resize((224, 224))).unsqueeze(0)
    # Untrained, its signal dies out on the way. Give the norms the statistics that they meet.
    for module in net.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.constant_(module.bias, 1.0)
    with torch.no_grad():
        net(x)
        program = quantized(net, x)
        real, wanted = net(x), program.module()(x)
    lowered = wholly_delegated(program)
    assert_all_integer(lowered)
    found = kinds(lowered)
    assert (found["conv_2d"], found["add"], found["clamp"], found["transpose"]) == (52, 10, 0, 1)
    (got,) = Loaded(lowered.buffer)(x)
    # A step's difference in one layer grows through the rest, as quantization's own error does.
    assert (got - wanted).norm() < 1.5 * (wanted - real).norm() < 0.1 * real.norm()
