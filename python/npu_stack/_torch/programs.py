# SPDX-License-Identifier: MIT
"""Compiles what a builder holds, for the device that PyTorch has open."""

from collections.abc import Sequence

import torch

from .aten import Builder

count = 0


def load(b: Builder, options: Sequence[str] = ()) -> int:
    """The program's address, which the caller must see released."""
    global count
    graph = b.finish()
    address = int(torch.ops.npu_stack.compile(graph.handle, options))
    count += 1
    return address
