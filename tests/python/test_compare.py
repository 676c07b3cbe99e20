# SPDX-License-Identifier: MIT
"""python -m npu_stack.compare, on TFLite models."""

import subprocess
import sys

import numpy as np
import pytest
from public_models import MOBILENET_V1, model_path
from tflite_builder import ModelBuilder

import npu_stack


def compare(*arguments, status):
    command = [sys.executable, "-m", "npu_stack.compare", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def small_model(folder, names):
    b = ModelBuilder()
    x = b.input("float32", (1, 64))
    weights = b.constant(np.random.default_rng(0).standard_normal((32, 64), np.float32))
    y = b.operator("ABS", [x], [b.tensor("float32", (1, 64), name=names[0])])
    z = b.tensor("float32", (1, 32), name=names[1])
    b.operator("FULLY_CONNECTED", [y, weights, None], [z], "FullyConnected")
    out = b.operator("NEG", [z], [b.tensor("float32", (1, 32), name=names[2])])
    (folder / "model.tflite").write_bytes(b.build([out]))
    return folder / "model.tflite"


def test_every_tensor_of_mobilenet_agrees():
    lines = compare(model_path(MOBILENET_V1), status=0).stdout.splitlines()
    assert lines[0].endswith("BUILTIN_REF")
    assert lines[1].startswith("NPU: sim, 2 jobs")
    assert lines[2:] == ["all 31 tensors agree"]


@pytest.mark.parametrize(("names", "first"), [("abc", "b"), ("aaa", "a#3")])
def test_the_first_tensor_that_differs_is_named(names, first, tmp_path):
    np.save(tmp_path / "x.npy", np.linspace(-1, 1, 192, dtype=np.float32).reshape(3, 64))
    arguments = [small_model(tmp_path, names), "-i", tmp_path / "x.npy"]
    assert "all 3 tensors agree" in compare(*arguments, status=0).stdout
    report = compare(*arguments, "--option", "fc_weights=4", status=1).stdout
    assert f"first difference: '{first}' (float32 [3, 32])" in report
    assert "2 of 3 tensors differ" in report


def test_bad_input_is_named(tmp_path):
    model = small_model(tmp_path, "abc")
    npu_stack.Program.load(model).save(tmp_path / "model.npu")
    np.save(tmp_path / "bytes.npy", np.zeros((1, 64), np.uint8))
    for arguments, message in [
        ([tmp_path / "absent"], "absent: No such file"),
        ([tmp_path / "model.npu"], "is a compiled program"),
        ([model, "-i", model], "is not a .npy file"),
        ([model, "-i", tmp_path / "bytes.npy"], "was given uint8"),
    ]:
        assert message in compare(*arguments, status=1).stderr


def test_the_converter_says_how_to_get_tensorflow(tmp_path):
    command = [sys.executable, "-m", "npu_stack.convert", tmp_path, "-o", tmp_path / "out.tflite"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "npu-stack[convert]" in done.stderr) == (1, True)
