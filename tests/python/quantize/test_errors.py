# SPDX-License-Identifier: MIT
"""Bad input gets one message that names the cause, and harms no file."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from PIL import Image
from quantizing import (
    FORMATS,
    NPU,
    execute,
    onnx_file,
    quantize,
    samples_in,
    seeded_weights,
    write_chain,
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for format in FORMATS:
        write_chain(Path(f"m.{format}"), seeded_weights(2))
        Path(f"old.{format}").write_text("old")
    samples_in("x.npy", 4)
    weights = {"w": np.random.default_rng(0).standard_normal((4, 3, 3, 3), np.float32)}
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])]
    Path("picture.onnx").write_bytes(onnx_file(nodes, weights, (1, 3, 8, 8), (1, 4, 6, 6)))
    for folder in ("empty", "good"):
        Path(folder).mkdir()
    for name in "ab":
        Image.effect_noise((20, 20), 60).save(f"good/{name}.png")
    shutil.copytree("good", "bad")
    Path("bad/cut.png").write_bytes(Path("good/a.png").read_bytes()[:80])
    np.save("nan.npy", np.full((2, 1, 32), np.nan, np.float32))
    Path("text.onnx").write_text("no model")


def assert_refused(line, *words, python=sys.executable):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    done = execute(NPU, "quantize", *line.split(), python=python)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1), done
    assert all(word in done.stderr for word in words), done.stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("picture.onnx --calibration empty -o old.onnx", ["empty", "no "]),
        ("picture.onnx --calibration bad -o old.onnx", ["cut.png"]),
        ("picture.onnx --calibration absent -o old.onnx", ["absent", "No such file"]),
        ("picture.onnx --calibration good --max-drop 1 -o old.onnx", ["scores no classes"]),
        ("m.tflite --calibration good -o old.tflite", ["a.png"]),
        ("m.tflite --calibration nan.npy -o old.tflite", ["sample 0", "NaN"]),
        ("m.tflite --calibration x.npy -o old.onnx", ["must end in .tflite"]),
        ("m.tflite --calibration x.npy -o m.tflite", ["would replace an input"]),
        ("m.tflite --calibration x.npy -o old.tflite --html x.npy", ["would replace an input"]),
        ("m.tflite --calibration x.npy -o absent/q.tflite", ["folder does not exist"]),
        ("m.onnx --calibration x.npy --min-sqnr 140 -o old.onnx", ["only the float model"]),
        ("m.onnx --calibration x.npy --max-drop -1 -o old.onnx", ["not negative"]),
        ("text.onnx --calibration x.npy -o old.onnx", ["text.onnx"]),
        ("absent.onnx --calibration x.npy -o old.onnx", ["absent.onnx", "No such file"]),
    ],
)
def test_the_cause_is_named(line, words):
    assert_refused(line, *words)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("precision", ["int8", "weights"])
def test_a_quantized_model_is_not_quantized_again(format, precision):
    quantize(f"m.{format}", "x.npy", f"q.{format}", "--precision", precision)
    assert_refused(f"q.{format} --calibration x.npy -o old.{format}", "already quantized")


@pytest.mark.parametrize("format", FORMATS)
def test_a_missing_extra_is_named(format, monkeypatch):
    line, advice = f"m.{format} --calibration x.npy -o old.{format}", "'npu-stack[quantize]'"
    assert_refused(line, advice, python=Path(os.environ["NPU_SETUP_CACHE"], "python/bin/python"))
    advice = "'.[quantize]'"
    assert_refused(line, advice, "absent", python="absent")
    monkeypatch.delenv("PYTHONPATH")
    assert_refused(line, advice, "lacks the package npu_stack")
