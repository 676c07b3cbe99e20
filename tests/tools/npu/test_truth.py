# SPDX-License-Identifier: MIT
"""Truth as people save it, for a data set and for folders."""

import io
import json

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu_json, save, write_model
from PIL import Image

NAMES = ["cat", "red fox", "no", "café"]
CLASSES = [2, 0, 1, 3, 3, 0, 1, 1, 2, 0, 3, 2]
SCORES = np.eye(4, dtype=np.uint8)[CLASSES]
SHUFFLED = [7, 2, 11, 0, 5, 9, 1, 4, 10, 3, 8, 6]


def table(pattern, header="", order=range(12)):
    """`row` counts the lines, and `i` and `n` number the samples from 0 and from 1."""
    rows = (
        pattern.format(row=row, i=i, n=i + 1, c=CLASSES[i], name=NAMES[CLASSES[i]])
        for row, i in enumerate(order)
    )
    return header + "".join(row + "\n" for row in rows)


def shuffled(pattern, header=""):
    return table(pattern, header, SHUFFLED)


def columns(ids, titles=("id", "label"), layout=list):
    cells = [ids.format(i=i, n=i + 1) for i in SHUFFLED], [CLASSES[i] for i in SHUFFLED]
    return json.dumps(dict(zip(titles, map(layout, cells), strict=True)))


def by_row(cells):
    """The layout of pandas' to_json()."""
    return dict(enumerate(cells))


def savetxt(array, **options):
    text = io.StringIO()
    np.savetxt(text, array, **options)
    return text.getvalue()


@pytest.fixture
def command(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.uint8, (1, 4))
    (tmp_path / "names.txt").write_text("\n".join(NAMES), encoding="utf-8")
    save(tmp_path / "data.npy", SCORES)
    for i, scores in enumerate(SCORES):
        for path in (f"numbered/{i + 1}", f"named/p {i + 1:02}", f"sorted/{NAMES[CLASSES[i]]}/{i}"):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            save(tmp_path / f"{path}.npy", scores)

    def with_truth(inputs, content=None):
        words = ["run", model, "-i", tmp_path / inputs, "-l", tmp_path / "names.txt"]
        if content is None:
            return words
        (tmp_path / "truth.csv").write_text(content, encoding="utf-8")
        return [*words, "--truth", tmp_path / "truth.csv"]

    return with_truth


def assert_all_correct(*words):
    report = npu_json(*words)
    assert (report["correct"], report["accuracy"], report["counters"]["jobs"]) == (12, 1, 12)


@pytest.mark.parametrize(
    "content",
    [
        table("{c}.0"),
        table("{c}", "label\n"),
        table('"{name}"', '"Klasse"\n'),
        table("{c},"),
        table("{c}", "sep=,\nlabel\n"),
        savetxt(CLASSES),
        savetxt(CLASSES, header="label"),
        savetxt([CLASSES], delimiter=","),
        savetxt([[i, CLASSES[i]] for i in SHUFFLED]),
        savetxt([[CLASSES[i], i] for i in SHUFFLED], header="label id"),
        table("{i},{c}", ",0\n"),
        table("{n};{c}", "id;label\n"),
        table("{c},{n}"),
        table("pictures/{n}.png,{c}", "file,label\n"),
        table("pictures/{n}.png {c}"),
        table("{c},0.5", "label,weight\n"),
        shuffled("{i},{c}", "id,label\n"),
        shuffled("{c},{i}", "label,id\n"),
        shuffled("{c},{i}"),
        shuffled("{n}: {name}"),
        shuffled('"{n}"\t"{c}.0"', '"Id"\t"Category"\n'),
        shuffled("{row},{i},{c},1", ",id,label,prediction\n"),
        shuffled("{i}, {c}", "Test set,\n,\n# Exported today\nNummer, Klasse\n"),
        str(CLASSES),
        table("{name}", "0\n"),
        table("{n},{c}", ",0\n"),
        table("{n},{c}", "0,1\n"),
        table("{n} {c}", "0 1\n"),
        shuffled("{i},{c}", "0,1\n"),
        shuffled("{c},{n}", "0,1\n"),
        shuffled("{n}\t{name}", "0\t1\n"),
        shuffled("{row},{n},{c}", ",0,1\n"),
        columns("{i}"),
        columns("{n}", ("ids", "labels")),
        columns("{n}", layout=by_row),
        columns("{n}", "01", by_row),
    ],
)
def test_each_table_gives_a_data_sets_classes(command, content):
    assert_all_correct(*command("data.npy", content))


@pytest.mark.parametrize(
    "content",
    [
        table("{c}"),
        table("{i},{c}", ",label\n"),
        shuffled("p {n:02}.npy {c}"),
        shuffled("{c} p {n:02}.npy"),
        shuffled("{name},p {n:02}"),
        shuffled("p {n:02}.npy,{c}", "0,1\n"),
        columns("p {n:02}.npy", ("files", "labels")),
        columns("p {n:02}.npy", ("file", "label"), by_row),
        shuffled('"C:\\My data\\named\\P {n:02}.NPY","{c}"', "path,class\r\n"),
        shuffled("C:\\data\\p {n:02}.npy {name}"),
        shuffled("{row},./named/p {n:02}.npy,{c},{name}", ",file,label,label_name\n"),
        shuffled("{row};p {n:02}.npy;{c}"),
        shuffled("train/p {n:02}.npy,0\nnamed/p {n:02}.npy,{c}"),
        shuffled("p {n:02}.npy,{name}").upper().replace("É", "E\u0301"),
        "{" + shuffled('"p {n:02}.npy": "{name}",').rstrip(",\n") + "}",
    ],
)
def test_each_table_gives_a_folders_classes(command, content):
    assert_all_correct(*command("named", content))


@pytest.mark.parametrize(
    "content",
    [shuffled("{n},{c}"), shuffled("{c},{n}.0"), shuffled("{row},{n}.npy,{c}", ",file,label\n")],
)
def test_numbered_files_are_found_by_their_numbers(command, content):
    assert_all_correct(*command("numbered", content))


@pytest.mark.parametrize("content", [table("{c}"), table("{i},{c}", ",label\n")])
def test_classes_in_order_for_numbered_files_need_that_order_named(command, content):
    words = command("numbered", content)
    assert_refused(execute(NPU, *words), "--order numeric if 2 comes before 10")
    assert_all_correct(*words, "--order", "numeric")
    as_text = sorted(range(12), key=lambda i: str(i + 1))
    assert_all_correct(*command("numbered", table("{c}", order=as_text)), "--order", "text")


@pytest.mark.parametrize(
    ("inputs", "content", "words"),
    [
        ("data.npy", table("{c}.5"), ["truth.csv:1", "'2.5'"]),
        ("data.npy", table("{c}", "0\n"), ["13 classes", "12 samples", "header", "'label'"]),
        ("data.npy", table("{n},{c}", "0,1\n") + "13,0\n", ["csv:1", "header or sample 0"]),
        ("data.npy", table("{i},{c}", "id,label\n", range(11)), ["sample 11"]),
        ("data.npy", table("{i},{c}", "id,label\n").replace("0,2", "0,", 1), ["csv:2", "''"]),
        ("data.npy", table("{n},{c}", "0,1\n").replace("12,2", "12,9"), ["csv:13", "'9'"]),
        ("data.npy", table("{i},{c},1", "id,a,b\n"), ["columns 2 and 3"]),
        ("data.npy", shuffled("{i}00,{c}", "id,label\n"), ["sample 1"]),
        ("data.npy", shuffled("{n}00,{c}", "id,label\n"), ["order"]),
        ("data.npy", "id,label\n", ["empty"]),
        ("named", table("other {n}.npy,{c}"), ["sample p 01"]),
        ("named", table("p {n:02}.npy,", "file,label\n"), ["csv:2", "''"]),
        ("numbered", table("{row},x{n}.png,{c}", ",file,label\n"), ["sample 1"]),
        ("sorted", shuffled("other/{i}.npy,{c}"), ["no line for the sample"]),
    ],
)
def test_a_table_that_could_be_misread_is_refused(command, inputs, content, words):
    assert_refused(execute(NPU, *command(inputs, content)), *words)


def test_a_number_that_is_also_another_classs_name_is_refused(command, tmp_path):
    (tmp_path / "names.txt").write_text("3\n2\n1\n0\n")
    assert_refused(execute(NPU, *command("data.npy", table("{c}"))), "name of another")


def test_classes_that_each_occur_once_are_not_taken_for_the_samples_numbers(command, tmp_path):
    save(tmp_path / "four.npy", SCORES[:4])
    assert npu_json(*command("four.npy", table("{n}.png,{c}", order=range(4))))["correct"] == 4


def test_a_first_row_of_0_and_1_is_data_if_the_count_says_so(command, tmp_path):
    save(tmp_path / "two.npy", SCORES[2:4])
    assert npu_json(*command("two.npy", "0,1\n1,3\n"))["correct"] == 2


def test_a_single_picture_has_a_truth_too(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.uint8, (1, 1, 1, 3))
    Image.new("RGB", (1, 1), (0, 9, 0)).save(tmp_path / "p.png")
    (tmp_path / "truth").write_text("file,label\no.png,2\np.png,1\n")
    report = npu_json("run", model, "-i", tmp_path / "p.png", "--truth", tmp_path / "truth")
    assert (report["truth"], report["correct"]) == (1, 1)


def test_sub_folders_are_the_classes(command, tmp_path):
    assert_all_correct(*command("sorted"), "--output", tmp_path / "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/red fox/2/output_0.npy")[0], SCORES[2])
    assert_all_correct(*command("sorted"), "--truth", tmp_path / "sorted")
    assert_all_correct(*command("sorted", shuffled("D:\\set\\{name}\\{i}.npy,{c}")))


def test_sub_folders_that_are_no_classes_give_no_accuracy(command, tmp_path):
    (tmp_path / "sorted/cat").rename(tmp_path / "sorted/cow")
    result = execute(NPU, *command("sorted"))
    assert (result.returncode, "accuracy" in result.stdout) == (0, False)
    assert "'cow' is not a class" in result.stderr
    assert_refused(execute(NPU, *command("sorted"), "--truth", tmp_path / "sorted"), "'cow'")


def test_one_archive_holds_the_samples_and_their_classes(command, tmp_path):
    np.savez(tmp_path / "set.npz", x=SCORES.astype(np.int64), y=np.float64(CLASSES))
    assert_all_correct(*command("set.npz"), "--truth", tmp_path / "set.npz")


@pytest.mark.parametrize("blocked", ["out", "out/p 03"])
def test_results_that_cannot_be_written_are_an_error_and_no_accuracy(command, tmp_path, blocked):
    (tmp_path / blocked).parent.mkdir(exist_ok=True)
    (tmp_path / blocked).touch()
    result = execute(NPU, *command("named", table("{c}")), "--output", tmp_path / "out")
    assert_refused(result, "cannot create", blocked)
