# SPDX-License-Identifier: MIT
"""python -m npu_stack.compare, for ONNX."""

import sys

import onnx
from onnx_support import execute, floats, model_of
from places import corpus


def compare(*arguments):
    return execute(sys.executable, "-m", "npu_stack.compare", *arguments)


def test_each_tensor_of_a_published_model_agrees():
    result = compare(corpus("onnx/mnist.onnx"))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "ORT_DISABLE_ALL" in result.stdout and "all 12 tensors agree" in result.stdout


def test_the_first_tensor_that_coarse_weights_spoil_is_named(tmp_path):
    model = model_of(
        "(float[N, 64] x) => (float[N, 64] y) { a = Tanh(x) b = MatMul(a, w) y = Relu(b) }",
        w=floats(64, 64),
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights")
    assert "all 3 tensors agree" in compare(tmp_path / "m.onnx").stdout
    result = compare(tmp_path / "m.onnx", "--option", "fc_weights=4")
    assert result.returncode == 1
    assert "first difference: 'b'" in result.stdout, result.stdout + result.stderr


def test_a_sequence_is_passed_over(tmp_path):
    model = model_of(
        "(float[2, 3] x) => (float[1, 3] y)"
        "{ s = SplitToSequence(x) a = SequenceAt(s, one) y = Exp(a) }",
        one=1,
    )
    onnx.save(model, tmp_path / "m.onnx")
    assert "all 2 tensors agree" in compare(tmp_path / "m.onnx").stdout


def test_a_quantized_model_is_compared_at_its_integer_tensors():
    lines = compare(corpus("onnx/derived_espcn_x3_qdq.onnx"), "--all").stdout.splitlines()
    tensors = [line for line in lines if line.startswith("'")]
    assert ["int8" in line for line in tensors] == [True] * 5 + [False]
    assert all(line.endswith("agrees") for line in tensors[:2])
