# SPDX-License-Identifier: MIT
"""Graphs of one node, through the Python package."""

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
