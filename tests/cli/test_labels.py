# SPDX-License-Identifier: MIT
"""Label files as people save them, and the ranking of classes."""

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu_json, save, write_model

NAMES = ["person", "café au lait", "3 wheeler", "tie, bow"]


def lines(pattern, first=0):
    return "".join(pattern.format(n, name) for n, name in enumerate(NAMES, first))


@pytest.fixture
def command(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 4))
    scores = save(tmp_path / "x.npy", np.float32([4, 3, 2, 1]))

    def with_labels(content):
        (tmp_path / "labels.txt").write_bytes(content)
        return "run", model, "-i", scores, "-l", tmp_path / "labels.txt"

    return with_labels


def labels_in(report):
    return [entry.get("label") for entry in report["outputs"][0]["top"]]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).encode(),
        lines("{1}\r\n").encode("utf-8-sig"),
        lines("{1}\r").encode(),
        lines("{1}\r\n").encode("utf-16"),
        lines("{1}\r\n").encode("cp1252"),
        (lines(" {1} \t\n") + "\n \n").encode(),
        ("\n" + lines("{1}\n\n")).encode(),
        lines("{0}  {1}\r\n").encode("utf-8-sig"),
        lines("{0}: {1}\n").encode(),
        lines("{0},{1}\n").encode(),
        lines("{0}\t{1}\n").encode(),
        lines("{0}. {1}\n", first=1).encode(),
        "".join(reversed(lines("{0} {1}\n").splitlines(keepends=True))).encode(),
    ],
)
def test_each_way_of_saving_labels_gives_the_same_names(command, content):
    assert labels_in(npu_json(*command(content))) == NAMES


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"0 a\n3 d\n", ["a", None, None, "d"]),
        (b"1 b\n2 c\n3 d\n", [None, "b", "c", "d"]),
        (b"a\n\nc\nd\n", ["a", None, "c", "d"]),
        (b"0\n1\n2\n3\n", ["0", "1", "2", "3"]),
        (b"1 euro\n2 euro\n5 euro\n10 euro\n", ["1 euro", "2 euro", "5 euro", "10 euro"]),
    ],
)
def test_gaps_and_digits_do_not_shift_the_names(command, content, expected):
    assert labels_in(npu_json(*command(content))) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a\nb\nc\n", ["3 labels", "4 classes", "background"]),
        (b"0 a\n1 b\n2 c\n", ["3 labels", "4 classes"]),
        (b"a\nb\nc\nd\ne\n", ["5 labels", "4 classes"]),
        (b"", ["0 labels"]),
        (b"a\0b", ["not a text file"]),
    ],
)
def test_labels_for_another_model_are_refused(command, content, words):
    assert_refused(execute(NPU, *command(content)), "labels.txt", *words)


def test_scores_are_dequantized_and_ties_go_to_the_lowest_index(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.int8, (1, 5), scale=0.5, zero_point=-2)
    scores = save(tmp_path / "x.npy", np.int8([-100, 6, 0, 6, 7]))
    top = npu_json("run", model, "-i", scores, "--top", 3)["outputs"][0]["top"]
    assert [(entry["index"], entry["score"]) for entry in top] == [(4, 4.5), (1, 4), (3, 4)]


def test_half_precision_scores_rank_with_nan_last(tmp_path):
    values = np.float16([np.nan, 6e-8, -65504, 0.333])
    model = write_model(tmp_path / "m.tflite", np.float16, (4,))
    top = npu_json("run", model, "-i", save(tmp_path / "x.npy", values))["outputs"][0]["top"]
    assert [entry["score"] for entry in top] == [*values[[3, 1, 2]].tolist(), None]
