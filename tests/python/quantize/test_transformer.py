# SPDX-License-Identifier: MIT
"""A transformer's norms and masks hold values that 8 bits cannot."""

import numpy as np
import onnx
import pytest
from onnx import helper
from quantizing import WIDTH, decibels, in_the_framework, on_the_device, onnx_file, seeded_weights

from npu_stack.quantize import quantize

SHAPE = (1, 8, WIDTH)


def block(opset):
    """Causal attention, a residual sum and a layer norm in parts. Tokens differ in loudness."""
    nodes = []

    def add(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"{kind}{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    q, k, v = (add("MatMul", "x", f"w{i}") for i in range(3))
    scores = add("Add", add("MatMul", q, add("Transpose", k, perm=[0, 2, 1])), "mask")
    y = add("Add", "x", add("MatMul", add("Softmax", scores, axis=2), v))
    y = add("Sub", y, add("ReduceMean", y, axes=[-1]))
    variance = add("ReduceMean", add("Pow", y, "two"), axes=[-1])
    add("MatMul", add("Div", y, add("Sqrt", add("Add", variance, "tiny"))), "w3")
    constants = {f"w{i}": each / 2 for i, each in enumerate(seeded_weights(4))}
    constants["mask"] = np.triu(np.full((8, 8), np.finfo(np.float32).min), 1)
    constants |= {"two": np.array(2, np.float32), "tiny": np.array(1e-12, np.float32)}
    model = onnx.load_from_string(onnx_file(nodes, constants, SHAPE, SHAPE))
    model.opset_import[0].version = opset
    return model


@pytest.mark.parametrize("opset", [11, 17])
def test_a_block_keeps_its_output_with_its_products_on_integers(opset, tmp_path):
    model, output = tmp_path / "m.onnx", tmp_path / "q.onnx"
    onnx.save(block(opset), model)
    loudness = np.geomspace(0.2, 1, 8, dtype=np.float32)[:, None]
    samples = loudness * np.random.default_rng(0).standard_normal((16, *SHAPE), np.float32)
    report = quantize(model, samples, output)
    assert decibels(in_the_framework(model, samples), on_the_device(output, samples)) > 20
    assert {layer.precision for layer in report.layers if "MatMul" in layer.operators} == {"int8"}
