# SPDX-License-Identifier: MIT
"""Models with custom operators, and the case of tests/support/snake.py as one."""

import onnx
import snake
from onnx_support import model_of


def custom_model(text, domain="npu", **constants):
    model = model_of(text, alpha=snake.ALPHA, **constants)
    model.opset_import.append(onnx.helper.make_opsetid(domain, 1))
    return model


def snake_graph(shape="N, 7, T", attributes=f"epsilon = {snake.EPSILON}", domain="npu"):
    nodes = f"size = Abs(x)  wavy = {domain}.snake <{attributes}> (size, alpha)  y = Neg(wavy)"
    return custom_model(f"(float[{shape}] x) => (float[{shape}] y) {{ {nodes} }}", domain)
