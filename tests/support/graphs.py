# SPDX-License-Identifier: MIT
"""Graphs of one node, through the Python package."""

import numpy as np

import npu_stack as npu
from npu_stack import DType, Role


def graph_of(kind, inputs, shape, attributes, output_type=DType.FLOAT32, constants=()):
    graph = npu.Graph()
    ids = [graph.add_tensor(x.shape, DType.of(x.dtype), Role.INPUT) for x in inputs]
    ids += [graph.add_constant(x) for x in constants]
    graph.add_node(kind, ids, [graph.add_tensor(shape, output_type, Role.OUTPUT)], attributes)
    return graph


def run_node(kind, inputs, like, attributes=None, constants=(), sram="2M"):
    """The node's result, which has the shape and type of `like`."""
    graph = graph_of(kind, inputs, like.shape, attributes, DType.of(like.dtype), constants)
    model = npu.Model(graph.compile(sram=sram))
    before = model.device.counters().jobs
    (result,) = model(*inputs)
    assert model.device.counters().jobs == before + 1
    return result


def eight_bit_panels(random, channels, depth):
    """Block-quantized weights with the scale 0.5, as bytes and as numbers."""
    panels = -(-channels // 16)
    codes = random.integers(120, 136, (panels, depth // 32, 8, 16, 4), np.uint8)
    scales = np.full((panels, depth // 32, 16), 0.5, np.float16).view(np.uint8)
    groups = np.concatenate([scales, codes.reshape(panels, -1, 512)], axis=2)
    real = (codes.transpose(0, 3, 1, 2, 4).reshape(-1, depth) - 128.0) / 2
    return groups.reshape(panels, -1), real[:channels]
