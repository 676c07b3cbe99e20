# SPDX-License-Identifier: MIT
"""Ranges of shapes, signatures, counted outputs and streams."""

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu, npu_json, save, write_wav
from reference import assert_matches, random_sample, run_reference
from stateful_models import MODELS, Builder, two_signatures


def written(path, content):
    path.write_bytes(content)
    return path


@pytest.fixture
def doubler(tmp_path):
    b = Builder()
    x = b.input("f", (1, 4), name="ids")
    return written(tmp_path / "doubler.tflite", b.build([b.like("ADD", [x, x], "Add")]))


@pytest.fixture
def accumulator(tmp_path):
    b = Builder()
    total, x, gain = (
        b.input("f", shape, name=n) for n, shape in [("total", (4,)), ("x", (4,)), ("gain", ())]
    )
    after = b.operator("ADD", [total, x], [b.tensor("f", (4,), name="after")], "Add")
    return written(tmp_path / "sum.tflite", b.build([b.like("MUL", [after, gain], "Mul"), after]))


@pytest.mark.parametrize("source", ["flag", "yaml"])
def test_a_stored_range_takes_each_files_own_shape(source, doubler, tmp_path):
    program, folder = tmp_path / "m.npu", tmp_path / "in"
    if source == "flag":
        npu("compile", doubler, "--input-shape", "ids=1x0..512", "-o", program)
    else:
        text = "model: doubler.tflite\noutput: m.npu\ninput_shape:\n  ids: [1, 0..512]\n"
        npu("compile", written(tmp_path / "m.yaml", text.encode()))
    assert "input 0 'ids' (float32 [1, 0..512])" in npu("inspect", program)
    folder.mkdir()
    arrays = {n: np.random.default_rng(n).random((1, n), "f") for n in (0, 17, 512)}
    for n, array in arrays.items():
        save(folder / f"{n}.npy", array)
    report = npu_json("run", program, "-i", folder, "-o", tmp_path / "out")
    assert [sample["outputs"][0]["shape"] for sample in report["samples"]] == [
        [1, n] for n in arrays
    ]
    assert report["counters"]["jobs"] == 3
    for n, array in arrays.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"out/{n}/output_0.npy"), 2 * array)


def test_sound_and_raw_bytes_set_the_length(doubler, tmp_path):
    samples = np.arange(300) * 50
    (samples / 32768).astype("f").tofile(tmp_path / "x.bin")
    for path in (write_wav(tmp_path / "x.wav", samples), tmp_path / "x.bin"):
        npu("run", doubler, "--input-shape", "1x1..512", "-i", path, "-o", tmp_path)
        np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), [samples / 16384])


def test_a_shape_outside_the_range_is_refused(doubler, tmp_path):
    npu("compile", doubler, "--input-shape", "ids=1x2..512", "-o", tmp_path / "m.npu")
    for n in (1, 513):
        result = execute(
            NPU, "run", tmp_path / "m.npu", "-i", save(tmp_path / "x.npy", np.ones((1, n), "f"))
        )
        assert_refused(result, "x.npy", "'ids'", f"extent {n}", "[1, 2..512]")


@pytest.mark.parametrize("shape", ["1x9..3", "1x..4", "1x1..", "1x1...4", "1x1..2..3"])
def test_a_malformed_range_is_refused(shape, doubler):
    assert_refused(
        execute(NPU, "run", doubler, "--input-shape", shape), shape, "1x1..512", status=2
    )


def test_it_says_which_signature_ran(tmp_path):
    model = written(tmp_path / "m.tflite", two_signatures())
    npu("compile", model, "-o", tmp_path / "m.npu")
    for path in (model, tmp_path / "m.npu"):
        assert (
            "using the signature 'add'; --signature picks another: 'read'"
            in execute(NPU, "run", path).stderr
        )
        assert npu_json("run", path)["signature"] == "add"
        assert npu_json("run", path, "--signature", "read")["signature"] == "read"
        assert_refused(execute(NPU, "run", path, "--signature", "x"), "'add', 'read'", status=2)


def test_an_output_has_the_size_that_its_data_give_it(tmp_path):
    content = MODELS["where"]()
    sample = random_sample(content, 0)
    npu(
        "run",
        written(tmp_path / "m.tflite", content),
        "-i",
        save(tmp_path / "x.npy", sample[0]),
        "-o",
        tmp_path / "o",
    )
    assert len(list((tmp_path / "o").iterdir())) == 2
    for i, expected in enumerate(run_reference(content, [sample])[0]):
        assert_matches(np.load(tmp_path / f"o/output_{i}.npy"), expected, f"output {i}")


@pytest.mark.parametrize("first", [None, np.float32([1, 2, 3, 4])])
def test_a_stream_feeds_an_output_back(first, accumulator, tmp_path):
    steps = np.arange(20, dtype="f").reshape(5, 4)
    arrays = [steps, np.float32(3)] if first is None else [first, steps, np.float32(3)]
    inputs = [word for i, x in enumerate(arrays) for word in ("-i", save(tmp_path / f"{i}.npy", x))]
    text = npu("run", accumulator, "--stream", "--feed", "after=total", *inputs, "-o", tmp_path)
    sums = steps.cumsum(0) + (0 if first is None else first)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), 3 * sums)
    np.testing.assert_array_equal(np.load(tmp_path / "output_1.npy"), sums[-1])
    assert "4: output 0" in text and "'after'" not in text and "5 jobs" in text


def test_a_stream_cuts_a_sound_into_steps(doubler, tmp_path):
    npu(
        "run",
        doubler,
        "--stream",
        "-i",
        write_wav(tmp_path / "x.wav", np.arange(10) * 64),
        "-o",
        tmp_path,
    )
    expected = np.pad(np.arange(10) / 256, (0, 2)).reshape(3, 1, 4)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), expected)


def test_what_is_fed_back_may_grow_within_its_range(tmp_path):
    b = Builder()
    x, past = b.input("f", (1, 2), name="x"), b.input("f", (1, 2), name="past")
    model = written(
        tmp_path / "m.tflite", b.build([b.like("CONCATENATION", [past, x], "Concatenation")])
    )
    steps = save(tmp_path / "x.npy", np.arange(8, dtype="f").reshape(4, 1, 2))
    words = [
        "run",
        model,
        "--stream",
        "--feed",
        "0=past",
        "-i",
        steps,
        "-o",
        tmp_path,
        "--input-shape",
    ]
    npu(*words, "past=0..3x2")
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), np.load(steps)[:, 0])
    assert_refused(execute(NPU, *words, "past=0..2x2"), "step 3", "'past'", "[0..2, 2]")


def test_mistakes_in_a_stream_are_named(accumulator, tmp_path):
    five, three = (save(tmp_path / f"{n}.npy", np.ones((n, 4), "f")) for n in (5, 3))
    one = save(tmp_path / "one.npy", np.float32(1))
    for words, named, status in [
        (["--feed", "after=sum"], ["after=sum", "'total'", "'after'"], 2),
        (["--feed", "after=gain"], ["differ", "'gain'"], 2),
        (["--feed", "after=total", "--feed", "0=total"], ["twice"], 2),
        (["--feed", "after=total", "-i", five], ["got 1 for 2", "'gain'"], 2),
        (["-i", five, "-i", three, "-i", one], ["3.npy", "3 steps", "has 5"], 1),
    ]:
        assert_refused(execute(NPU, "run", accumulator, "--stream", *words), *named, status=status)
    assert_refused(execute(NPU, "run", accumulator, "--feed", "after=total"), "--stream", status=2)
