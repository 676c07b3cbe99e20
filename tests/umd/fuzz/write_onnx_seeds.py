# SPDX-License-Identifier: MIT
"""Fills a folder with ONNX's smallest node test of each operator, and a quantized layer."""

import sys
from pathlib import Path

import numpy as np
from node_cases import feed_of, node_cases, with_constants
from onnx import numpy_helper, parser

folder = Path(sys.argv[1])
smallest = {}
for case in node_cases():
    graph = case.model.graph
    if len(graph.node) == 1 and all(each.type.HasField("tensor_type") for each in graph.input):
        # All inputs but the first become constants, so that mutations reach shapes and axes.
        feed = list(feed_of(case, case.data_sets[0][0]).items())
        content = with_constants(case.model, dict(feed[1:])).SerializeToString()
        kind = graph.node[0].op_type
        smallest[kind] = min(smallest.get(kind, content), content, key=len)

layer = parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 21]>
    g (float[1, 2, 4, 4] x) => (int8[] y)
    <float s = {0.1}, float[2] t = {0.01, 0.02}, int8 z = {3}> {
        q = QuantizeLinear(x, s, z)
        d = DequantizeLinear(q, s, z)
        w = DequantizeLinear <axis = 0> (k, t)
        c = Conv(d, w, t)
        p = MaxPool <kernel_shape = [2, 2]> (c)
        j = Concat <axis = 1> (p, p)
        y = QuantizeLinear(j, s, z)
    }
""")
layer.graph.initializer.append(numpy_helper.from_array(np.ones((2, 2, 2, 2), np.int8), "k"))
smallest["layer"] = layer.SerializeToString()
for kind, content in smallest.items():
    if len(content) < 4096:
        (folder / f"{kind}.onnx").write_bytes(content)
