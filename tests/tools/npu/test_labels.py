# SPDX-License-Identifier: MIT
"""Label files as people save them, and the ranking of classes."""

import json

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

    def with_labels(content, name="labels.txt"):
        (tmp_path / name).write_bytes(content)
        return "run", model, "-i", scores, "-l", tmp_path / name

    return with_labels


def labels_in(report):
    return [entry.get("label") for entry in report["outputs"][0]["top"]]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).encode(),
        lines("{1}\r\n").encode("utf-8-sig"),
        lines("{1}\r").encode(),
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


def backwards(pattern, first=0):
    """The third field counts the rows."""
    rows = enumerate(reversed(list(enumerate(NAMES, first))))
    return "".join(pattern.format(n, name, row) + "\n" for row, (n, name) in rows)


@pytest.mark.parametrize(
    ("extension", "content"),
    [
        ("csv", lines('"{1}"\n')),
        ("csv", "Label\n" + lines('"{1}"\n')),
        ("csv", "name,colour\n" + lines('"{1}",red\n')),
        ("csv", backwards('"{0}","{1}"')),
        ("csv", backwards('"{1}", {0}.0')),
        ("csv", backwards("{0};{1};", first=1)),
        ("csv", ",0\n" + backwards('{0},"{1}"')),
        ("csv", "name,id\n" + backwards('"{1}",{0}')),
        ("csv", "Nummer;Klasse\n" + backwards("{0};{1}")),
        ("csv", ",label,name,count\n" + backwards('{2},{0},"{1}",70')),
        ("csv", "index,mid,display_name\n" + backwards('{0},/m/{2},"{1}"')),
        ("csv", "sep=;\nMy classes;\n;\n# Exported\nID;Class Name\n" + backwards("{0};{1}")),
        ("csv", "0\n" + lines('"{1}"\n')),
        ("csv", "0,1\n" + backwards('{0},"{1}"')),
        ("csv", "0,1\n" + backwards('"{1}",{0}', first=1)),
        ("csv", "name,train_id\n" + backwards('"{1}",{0}')),
        ("csv", "name,count\n" + lines('"{1}",{{}}\n').format(4, 2, 3, 1)),
        ("csv", "Frequency,species\n" + lines('{{}},"{1}"\n').format(4, 2, 3, 1)),
        ("json", json.dumps({"id": [3, 2, 1, 0], "names": NAMES[::-1]})),
        ("json", json.dumps({"0": dict(enumerate(NAMES))})),
        ("txt", "id name\n" + backwards("{0} {1}")),
        ("txt", backwards("{1} {0}")),
        ("txt", backwards('"{0}" "{1}"')),
        ("txt", backwards("{0:.18e} {1}")),
        ("txt", repr(dict(enumerate(NAMES)))),
        ("txt", repr(NAMES)),
        ("json", json.dumps(NAMES, indent=2)),
        ("json", json.dumps({name: n for n, name in enumerate(NAMES)})),
        ("json", json.dumps({n: [f"n0{n}", name] for n, name in enumerate(NAMES)})),
        ("json", json.dumps({"id2label": dict(enumerate(NAMES)), "layers": [1, 2]})),
        (
            "json",
            json.dumps({"categories": [{"id": n + 1, "name": NAMES[n]} for n in (3, 1, 0, 2)]}),
        ),
        ("yaml", lines("- {1}\n")),
        ("yaml", "path: ../set\nnc: 4\nnames:\n" + backwards("  {0}: {1}")),
        ("YML", f"names: {NAMES}\n"),
    ],
)
def test_each_table_and_document_gives_the_same_names(command, extension, content):
    assert labels_in(npu_json(*command(content.encode(), f"labels.{extension}"))) == NAMES


def test_yaml_keeps_names_that_look_like_other_types(command):
    report = npu_json(*command(b"names: [no, 007, 1.50, on]", "labels.yaml"))
    assert labels_in(report) == ["no", "007", "1.50", "on"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"0 a\n3 d\n", ["a", None, None, "d"]),
        (b"1 b\n2 c\n3 d\n", [None, "b", "c", "d"]),
        (b"a\n\nc\nd\n", ["a", None, "c", "d"]),
        (b"0\n1\n2\n3\n", ["0", "1", "2", "3"]),
        (b"0,3\n1,2\n2,1\n3,0\n", ["3", "2", "1", "0"]),
        (b'{"1": 0, "2": 1, "3": 2, "4": 3}', ["1", "2", "3", "4"]),
        (b"Class 2\nClass 1\nClass 3\nClass 4\n", ["Class 2", "Class 1", "Class 3", "Class 4"]),
        (b"a, b\nc, d\ne, f\ng, h\n", ["a, b", "c, d", "e, f", "g, h"]),
        (b'"\n#\n,\n[\n', ['"', "#", ",", "["]),
        (b"2 euro\n1 euro\n3 euro\n4 euro\n", ["2 euro", "1 euro", "3 euro", "4 euro"]),
        (b"2 euro\n1 euro\n2 cent\n1 cent\n", ["2 euro", "1 euro", "2 cent", "1 cent"]),
        (b"3 n/a\n2 c\n1 n/a\n0 a\n", ["a", "n/a", "c", "n/a"]),
        (b"0\nb\nc\nd\n", ["0", "b", "c", "d"]),
        (b"0\n0\n1\n2\n3\n", ["0", "1", "2", "3"]),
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
        (lines("{1}\n").encode("cp1252"), ["not UTF-8"]),
        ("\n".join(["кот", "пёс", "уж", "ёж"]).encode("cp1251"), ["not UTF-8"]),
        (lines("{1}\n").encode("utf-16"), ["not UTF-8"]),
        (b"name\na\nb\nc\n", ["3 labels", "header"]),
        (b"id,name\n0,a\n1,b\n2,c\n", ["3 labels", "4 classes"]),
        (b"id,name\nx,a\n1,b\n2,c\n3,d\n", ["labels.txt:2", "'x'"]),
        (b"x,a\n1,b\n2,c\n3,d\n", ["3 labels"]),
        (b"n/a,b\n0,a\n2,c\n3,d\n", ["3 labels", "'n/a'"]),
        (b"3 d\n2 c\nb\n0 a\n", ["one has none"]),
        (b"0\n1\n2\n3\n4\n", ["'0' is a header", "remove that line"]),
        (b"name,rank\na,4\nb,2\nc,3\nd,1\n", ["'rank'", "the title 'id'"]),
        (b"id,name\n", ["0 labels"]),
        (b"0,a\n1,b\n1,c\n3,d\n", ["labels.txt:3", "class 1"]),
        (b"0,a\n1,b\n2,c\n4,d\n", ["0 to 4"]),
        (b"0,3,a\n1,2,b\n2,1,c\n3,0,d\n", ["columns 1 and 2"]),
        (b'{"0": "a", "1": "b", "1": "c", "3": "d"}', ["'1'", "twice"]),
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
