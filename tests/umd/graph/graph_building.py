# SPDX-License-Identifier: MIT
"""Graphs whose operators are called as functions."""

import re

import numpy as np

import npu_stack as npu


def builder(graph):
    def apply(kind, *inputs, type=None, **attributes):
        ids = [graph.add_constant(x) if isinstance(x, np.ndarray) else x for x in inputs]
        return graph.apply(kind, ids, attributes, type=type)[0]

    return apply


class Compiled:
    """`function(apply, *inputs)` after one run on the device."""

    def __init__(self, function, *inputs, device="sim", **options):
        graph = npu.Graph()
        ids = [graph.add_tensor(x.shape, x.dtype, npu.Role.INPUT) for x in inputs]
        graph.add_output(function(builder(graph), *ids))
        device = npu.Device(device)
        program = graph.compile(device, **options)
        (self.result,) = npu.Model(program, device)(*inputs)
        self.counters = device.counters()
        assert self.counters.jobs == 1
        self.listing = program.disassemble()

    def computing(self):
        """The commands that do more than copy."""
        names = re.findall(r"^[0-9a-f]{8}  (\w+)", self.listing, re.MULTILINE)
        return [name for name in names if name not in ("COPY", "FILL")]

    def traffic(self):
        return self.counters.bytes_read + self.counters.bytes_written

    def scratch(self):
        offsets = re.findall(r"\br1\+(0x[0-9a-f]+)", self.listing)
        return max((int(offset, 16) for offset in offsets), default=0)
