# SPDX-License-Identifier: MIT
"""Vision models with random weights, which take as long as trained ones."""

from typing import Any

import torch


def with_own_statistics(model: Any, side: int) -> Any:
    """Without those, a deep network's values would dwindle to subnormal ones, which are slow."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.ones_(layer.weight)
    with torch.no_grad():
        model.train()(torch.randn(2, 3, side, side))
    return model.eval()
