# SPDX-License-Identifier: MIT
"""The benchmark's report, from one very short round."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from places import CHECKOUT

MAIN = CHECKOUT / "tools/bench/main.py"
MOBILENET = Path(os.environ["NPU_TEFLON"]) / "mobilenet_v1_1.0_224_quant.tflite"


def bench(*words, **variables):
    command = [sys.executable, MAIN, "--rounds", "1", "--round-ms", "1", *words]
    return subprocess.run(
        command,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"} | variables,
        capture_output=True,
        text=True,
    )


def rows(report, title):
    lines = [line.strip("|").split("|") for line in report.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line[1:]] for line in lines if line[0].strip() == title]


def number(cell):
    return float(cell.split()[0].rstrip("%"))


def test_it_compares_the_models_that_are_there_and_names_the_others(tmp_path):
    done = bench("--no-guest", NPU_CORPUS=str(tmp_path), NPU_SETUP_CACHE=str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    one, two = rows(done.stdout, "MobileNet V1 uint8")
    for threads, row in enumerate((one, two), 1):
        assert number(row[0]) == threads
        assert row[-1] in ("XNNPACK", "OpenVINO")
        assert number(row[3]) == pytest.approx(number(row[1]) / number(row[2]), rel=0.02, abs=0.01)
    assert number(two[5]) == pytest.approx(number(one[1]) / number(two[1]), rel=0.02, abs=0.01)
    assert len(rows(done.stdout, "**Geometric mean of 3 quantized**")) == 2
    for title in ("10 times the batch", "10 times the area"):
        assert number(rows(done.stdout, title)[0][0]) > 0
    assert "with one of two cores busy" in done.stdout
    assert "An idle device's share of a core, in process" in done.stdout
    assert f"- MoveNet: {tmp_path}/tflite/movenet" in done.stdout


def test_the_kernels_suite_has_a_ratio_for_each_kernel_and_size():
    suite = [sys.executable, MAIN.with_name("kernels_suite.py"), "--rounds", "1", "--threads", "2"]
    report = subprocess.check_output(suite, text=True)
    for title in ("GELU, vectorised", "A hash, scalar"):
        found = rows(report, title)
        assert [row[0] for row in found] == ["1M", "16M"]
        assert all(number(cell) > 0 for row in found for cell in row[1:])


def test_an_onnx_model_with_free_extents_meets_the_peers_that_read_it():
    model = Path(os.environ["NPU_SETUP_CACHE"]) / "minilm-onnx/model.onnx"
    done = bench("--no-guest", model)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [row[-1] in ("ONNX Runtime", "OpenVINO") for row in rows(done.stdout, str(model))] == [
        True
    ] * 2
    assert "Not measured" not in done.stdout


def test_a_model_that_fails_is_named_and_fails_the_command(tmp_path):
    model = tmp_path / "broken.tflite"
    model.write_bytes(b"not a model")
    done = bench(model)
    assert done.returncode == 1
    assert f"- {model}: npu: " in done.stdout


def test_it_times_the_guest_in_turns_with_the_host():
    done = bench(MOBILENET)
    assert done.returncode == 0, done.stdout + done.stderr
    outside, inside, difference = map(number, rows(done.stdout, str(MOBILENET))[-1])
    assert difference == pytest.approx(inside - outside, abs=0.02)
    assert number(rows(done.stdout, "An empty job's round trip in the guest, µs")[0][0]) > 0
    assert number(rows(done.stdout, "An empty job over vfio-user / built in")[0][0]) > 0
    assert number(rows(done.stdout, "`npu-vm --in NAME -- true`, s")[0][0]) > 0
