# SPDX-License-Identifier: MIT
"""Runs a node on devices that share out its work in different ways."""

import numpy as np
from reference import assert_matches

import npu_stack as npu

DEVICES = ["sim", "sim:sram=64K,cores=1", "sim:sram=64K,cores=3,check=on", "sim:cores=16,check=on"]


def run(kind, inputs, attributes, device="sim"):
    graph = npu.Graph()
    ids = [graph.add_tensor(x.shape, x.dtype, npu.Role.INPUT) for x in inputs]
    graph.add_output(*graph.apply(kind, ids, attributes))
    opened = npu.Device(device)
    (result,) = npu.Model(graph.compile(opened), opened)(*inputs)
    return result


def assert_on_every_device(kind, inputs, attributes, expected):
    """They must all give the same bytes."""
    first, *others = (run(kind, inputs, attributes, device) for device in DEVICES)
    assert_matches(first, np.float32(expected), kind)
    assert [other.tobytes() == first.tobytes() for other in others] == [True] * len(others)
