# SPDX-License-Identifier: MIT
"""The report's figures, against arithmetic on LiteRT's tensors, and each form that it takes."""

import json
import os
import pty
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import helper
from quantizing import (
    FORMATS,
    NPU,
    WIDTH,
    decibels,
    execute,
    onnx_file,
    quantize,
    samples_in,
    seeded_weights,
    write_chain,
)
from reference import REFERENCE

import npu_stack
from npu_stack.compare import compare_pair

HOSTILE = "</title></td><script>alert(1)</script><img src=x onerror='a'>\"&amp;\x1b[2J{0}(["


def real_tensors(path, samples):
    """Each tensor by name, for all samples, and its scale and zero point."""
    interpreter = Interpreter(
        str(path), experimental_op_resolver_type=REFERENCE, experimental_preserve_all_tensors=True
    )
    interpreter.allocate_tensors()
    layers = [x for x in interpreter.get_tensor_details() if x["name"].startswith("layer")]
    values = {each["name"]: [] for each in layers}
    for x in samples:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        for each in layers:
            scale, zero_point = each["quantization"]
            stored = np.float64(interpreter.get_tensor(each["index"]))
            values[each["name"]].append((stored - zero_point) * (scale or 1))
    steps = {each["name"]: each["quantization"] for each in layers}
    return {name: np.array(each) for name, each in values.items()}, steps


def test_a_layers_figures_are_those_of_litert(tmp_path):
    weights = seeded_weights(3)
    model, output = write_chain(tmp_path / "m.tflite", weights), tmp_path / "q.tflite"
    samples_in(tmp_path / "x.npy")
    quantize(model, tmp_path / "x.npy", output)
    # Larger than those that set the ranges.
    samples = 1.5 * samples_in(tmp_path / "y.npy", seed=2)
    report = compare_pair(model, output, samples)
    (exact, _), (actual, steps) = real_tensors(model, samples), real_tensors(output, samples)
    layer = next(each for each in report.layers if each.name == "layer1")
    theirs, ours = exact["layer1"].ravel(), actual["layer1"].ravel()
    assert layer.so_far.sqnr == pytest.approx(decibels(theirs, ours), abs=0.01)
    lengths = np.linalg.norm(theirs) * np.linalg.norm(ours)
    assert layer.so_far.cosine == pytest.approx(theirs @ ours / lengths, abs=1e-6)
    ideal = np.maximum(actual["layer0"] @ weights[1].T, 0)
    assert layer.own.sqnr == pytest.approx(decibels(ideal.ravel(), ours), abs=0.01)
    scale, zero_point = steps["layer1"]
    assert layer.clipped == pytest.approx(np.mean(np.rint(theirs / scale) + zero_point > 127))
    assert layer.clipped > 0


@pytest.mark.parametrize("format", FORMATS)
def test_the_layers_cycles_add_up_to_those_of_a_real_run(format, tmp_path):
    model, output = (
        write_chain(tmp_path / f"m.{format}", seeded_weights(3)),
        tmp_path / f"q.{format}",
    )
    samples = samples_in(tmp_path / "x.npy")
    report = quantize(model, tmp_path / "x.npy", output)
    for path, cost, key in ((model, "before", "cycles_before"), (output, "after", "cycles")):
        device = npu_stack.Device("sim")
        npu_stack.Model(path, device)(samples[0])
        assert report[cost]["modelled_cycles"] == device.counters().modelled_cycles
        assert sum(layer[key] for layer in report["layers"]) == report[cost]["modelled_cycles"]

    command = [sys.executable, "-m", "npu_stack.compare", model, output, "-i", tmp_path / "x.npy"]
    again = json.loads(execute(*command, "--json").stdout)
    assert (again["quality"], again["worst"]) == (report["quality"], report["worst"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("format", FORMATS)
def test_the_page_marks_the_worst_layers_and_names_stay_text(format, tmp_path):
    def forms(file, name, *flags):
        model = write_chain(tmp_path / file, seeded_weights(5, 1), ["a", name, "c", "d", "e"])
        files = ["-o", tmp_path / f"q.{format}", "--html", tmp_path / "p.html"]
        done = execute(NPU, "quantize", model, "--calibration", tmp_path / "x.npy", *files, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout, Page(tmp_path / "p.html")

    samples_in(tmp_path / "x.npy")
    table, plain = forms(f"m.{format}", "b")
    rows = [attributes for tag, attributes in plain.elements if tag == "tr"][1:]
    marked = [row["id"] for row in rows if row.get("class") == "worst"]
    assert (len(rows), len(marked), "n2" in marked) == (6, 3, True)
    assert [line.split()[0] for line in table.splitlines() if line.endswith(" b")] == ["1"]

    table, page = forms(f"<b>'m'&.{format}", HOSTILE)
    assert "\x1b" not in table
    assert page.elements == plain.elements
    assert HOSTILE.replace("\x1b", "?") in page.text
    assert f"<b>'m'&.{format}" in page.text
    report = json.loads(forms(f"m.{format}", HOSTILE, "--json", "--min-sqnr", "25")[0])
    assert HOSTILE in report["raised"]


def test_a_terminal_shows_a_progress_bar(tmp_path):
    model = write_chain(tmp_path / "m.onnx", seeded_weights(2))
    samples_in(tmp_path / "x.npy", 4)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "npu_stack.quantize", model, "-o", tmp_path / "q.onnx"]
    command += ["--calibration", tmp_path / "x.npy"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"] 2/4 calibrating" in os.read(ours, 1 << 16)


def test_memory_does_not_grow_with_the_samples(tmp_path):
    shape, model = (1, 4096, WIDTH), tmp_path / "m.onnx"
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    model.write_bytes(onnx_file(nodes, {"w": seeded_weights(1)[0]}, shape, shape))

    def peak_megabytes(count):
        sample = np.random.default_rng(0).standard_normal(shape, np.float32).tobytes()
        with (tmp_path / "x.bin").open("wb") as file:
            file.writelines([sample] * count)
        command = [sys.executable, "-m", "npu_stack.quantize", model, "-o", tmp_path / "q.onnx"]
        command += ["--calibration", tmp_path / "x.bin"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss / 1024

    # The larger file has 200 MB.
    assert peak_megabytes(400) < peak_megabytes(40) + 30
