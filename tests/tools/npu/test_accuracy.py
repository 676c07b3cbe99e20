# SPDX-License-Identifier: MIT
"""`npu run` on many samples: data sets, their true classes and the progress bar."""

import os
import pty
import re
import subprocess

import numpy as np
import pytest
from cli_support import NPU, PATIENCE, assert_refused, execute, npu, npu_json, save, write_model
from places import corpus
from reference import run_reference

CIFAR = ("cifar10_test_300x32x32x3_u8", "cifar10_test_300_labels_u8", (32, 32, 3), np.uint8)
KEYWORDS = ("kws01_1000x49x10_int8", "kws01_1000_labels_u8", (49, 10, 1), np.int8)

# The model gives its input back, so these score the classes 2, 0 (a tie), 1 and 1 (a tie).
SCORES = {"a": [1, 2, 3], "b 1": [7, 7, 0], "b 1,2": [0, 9, 1], "d": [0, 4, 4]}


@pytest.mark.parametrize(
    ("name", "data", "flags", "convert"),
    [
        ("ic_resnet8_int8", CIFAR, ["--pixels"], lambda x: (x ^ 128).view(np.int8)),
        ("ic_resnet8_float", CIFAR, ["--pixels", "--std", "1"], np.float32),
        ("kws_dscnn_int8", KEYWORDS, [], np.int8),
    ],
    ids=["pictures", "pictures-float", "keywords"],
)
def test_mlperf_tiny_accuracies_equal_the_references(name, data, flags, convert):
    model = corpus(f"tflite/mlperf_tiny_{name}.tflite")
    samples, truth = (corpus(f"datasets/{file}.bin") for file in data[:2])
    inputs = convert(np.fromfile(samples, data[3]).reshape(-1, 1, 1, *data[2]))
    predicted = [scores.argmax() for (scores,) in run_reference(model.read_bytes(), inputs)]
    report = npu_json("run", model, "-i", samples, "--truth", truth, "--strict", *flags)
    assert [sample["outputs"][0]["top"][0]["index"] for sample in report["samples"]] == predicted
    assert report["accuracy"] == np.mean(np.fromfile(truth, np.uint8) == predicted) > 0.85
    assert report["counters"]["jobs"] == len(inputs)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.tflite", np.uint8, (1, 3))


@pytest.fixture
def command(model, tmp_path):
    (tmp_path / "samples").mkdir()
    for name, scores in SCORES.items():
        save(tmp_path / f"samples/{name}.npy", np.uint8(scores))
    (tmp_path / "names.txt").write_text("cat\nred fox\ndog\n")
    return ["run", model, "-i", tmp_path / "samples", "-l", tmp_path / "names.txt", "--truth"]


@pytest.mark.parametrize(
    "content",
    [
        b"2\n0\n1\n2",
        b"\xef\xbb\xbfdog\r\ncat\r\nred fox\r\ndog\r\n\r\n",
        b"d;2;\nb 1,2 1\n;;\nb 1: 0\na 2\n",
        b'file,class\nd.npy,dog\n"b 1,2.npy","red fox"\nb 1.npy,cat\na.npy,dog\nz.npy,cat\n',
        b"set/a.npy\t2\nset/b 1.npy\t0\nset/b 1,2.npy\t1\nset/d.npy\t2\n",
    ],
    ids=["numbers", "names", "by-sample", "csv", "paths"],
)
def test_each_form_of_truth_gives_the_accuracy_with_ties_to_the_lowest(command, tmp_path, content):
    (tmp_path / "truth.txt").write_bytes(content)
    report = npu_json(*command, tmp_path / "truth.txt")
    assert [sample["truth"] for sample in report["samples"]] == [2, 0, 1, 2]
    assert (report["accuracy"], report["correct"]) == (0.75, 3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("2\n0\n1\n", ["3 classes", "4 samples"]),
        ("2\n0\n3\n1\n", ["truth.txt:3", "'3'", "0 to 2"]),
        ("a dog\nb 1 cow\nb 1,2 1\nd 0\n", ["truth.txt:2", "'cow'"]),
        ("a 2\nb 1 0\nb 1,2 1\n", ["sample d"]),
        ("a 2\na.npy 1\n", ["truth.txt:2", "truth.txt:1"]),
        ("\n", ["empty"]),
    ],
)
def test_truth_that_does_not_fit_is_refused(command, tmp_path, content, words):
    (tmp_path / "truth.txt").write_text(content)
    assert_refused(execute(NPU, *command, tmp_path / "truth.txt"), *words)


def test_a_sample_that_cannot_run_counts_as_wrong(command, tmp_path):
    (tmp_path / "samples/a.npy").write_bytes(b"\x93NUMPY")
    result = execute(NPU, *command, save(tmp_path / "truth.npy", np.array([2, 0, 1, 2])))
    assert (result.returncode, "a.npy" in result.stderr) == (1, True)
    assert result.stdout.startswith("accuracy 50.00%: 2 of 4 correct\n")


def test_an_array_holds_many_samples_along_its_first_axis(model, tmp_path):
    scores = np.uint8(list(SCORES.values()))
    data = save(tmp_path / "data.npy", np.asfortranarray(scores))
    npu("run", model, "-i", data, "--samples", 4, "-o", tmp_path / "out")
    outputs = [np.load(tmp_path / f"out/{number}/output_0.npy")[0] for number in range(4)]
    np.testing.assert_array_equal(outputs, scores)
    assert_refused(execute(NPU, "run", model, "-i", data, "--samples", 3), "[4, 3]", "3 samples")


def test_a_raw_file_is_many_samples_only_on_request_and_at_the_right_size(model, tmp_path):
    (tmp_path / "data.bin").write_bytes(bytes(12))
    command = [NPU, "run", model, "-i", tmp_path / "data.bin"]
    assert_refused(execute(*command), "12 bytes", "--samples")
    assert_refused(execute(*command, "--samples", 5), "12 bytes", "15")


def test_the_progress_bar_shows_only_on_a_terminal_and_is_wiped(command):
    arguments = [NPU, *command[:-1], "--device", "sim"]
    assert execute(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(
        arguments, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=PATIENCE
    )
    os.write(terminal, b"end")
    text = b""
    while not text.endswith(b"end"):
        text += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    bars = re.findall(rb"\r\[(#*) *\] (\d)/4", text)
    assert bars == [(b"#" * 10 * done, b"%d" % done) for done in range(4)]
    assert text.endswith(b"\r\x1b[Kend")
