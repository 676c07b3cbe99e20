# SPDX-License-Identifier: MIT
"""Builds a layer node by node, saves its program, and checks it against NumPy."""

import numpy as np

import npu_stack
from npu_stack import Role

random = np.random.default_rng(0)
weights = random.standard_normal((10, 64), np.float32)

graph = npu_stack.Graph()
x = graph.add_tensor((4, 64), np.float32, Role.INPUT, name="x")
y = graph.add_tensor((4, 10), np.float32, Role.OUTPUT, name="y")
graph.add_node("fully_connected", [x, graph.add_constant(weights)], [y], {"min": 0.0})
graph.compile().save("layer.npu")

model = npu_stack.Model("layer.npu")
batch = random.standard_normal((4, 64), np.float32)
(result,) = model(x=batch)
print(f"largest error {np.abs(result - np.maximum(batch @ weights.T, 0)).max():.1e}")
print(f"{model.device.counters().macs} MACs on {model.device.info.name}")
