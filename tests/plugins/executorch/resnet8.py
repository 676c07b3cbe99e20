# SPDX-License-Identifier: MIT
"""MLPerf Tiny's ResNet-8 for CIFAR-10, up to its logits. It takes pixels from 0 to 255."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


class Stage(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.first = nn.Conv2d(before, after, 3, stride, padding=int(stride == 1))
        self.second = nn.Conv2d(after, after, 3, padding=1)
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(before, after, 1, stride)

    def forward(self, x):
        # With a stride of 2, TensorFlow pads only after the picture.
        padded = x if self.first.stride == (1, 1) else F.pad(x, (0, 1, 0, 1))
        return F.relu(self.second(F.relu(self.first(padded))) + self.shortcut(x))


def trained(weights="weights.npz"):
    """The network with the weights that read_weights.py saved."""
    net = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU()),
        *(Stage(16, 16, 1), Stage(16, 32, 2), Stage(32, 64, 2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)),
    )
    with np.load(weights) as arrays:
        for index, parameter in enumerate(net.parameters()):
            value = torch.from_numpy(arrays[f"arr_{index}"])
            parameter.data.copy_(value.permute(0, 3, 1, 2) if value.ndim == 4 else value)
    return net.eval()
