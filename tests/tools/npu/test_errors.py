# SPDX-License-Identifier: MIT
"""Bad input gives one message that names the cause, and a non-zero exit."""

import gzip
import io
import lzma
import shutil

import numpy as np
import pytest
from cli_support import BUILD, NPU, assert_refused, execute, npu, save, write_model
from PIL import Image


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "m.tflite", np.uint8, (1, 8, 6, 3))


@pytest.fixture(params=["run", "bench", "compile", "inspect"])
def command(request, tmp_path):
    extra = ["-o", tmp_path / "out.npu"] if request.param == "compile" else []
    return lambda path: execute(NPU, request.param, path, *extra)


def test_a_missing_model(command, tmp_path):
    assert_refused(command(tmp_path / "none.tflite"), "none.tflite", "No such file")


def test_a_folder_in_place_of_a_model(command, tmp_path):
    assert_refused(command(tmp_path), tmp_path, "Is a directory")


def test_a_truncated_model(command, model):
    model.write_bytes(model.read_bytes()[:100])
    assert_refused(command(model), model, "truncated")


def test_a_truncated_program(command, model):
    program = model.with_name("p.npu")
    npu("compile", model, "-o", program)
    program.write_bytes(program.read_bytes()[:-8])
    assert_refused(command(program), program, "truncated")


@pytest.mark.parametrize(("content", "word"), [(b"", "empty"), (b"some text", "not a")])
def test_a_foreign_model(command, model, content, word):
    model.write_bytes(content)
    assert_refused(command(model), model, word)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"\n\n\n<!DOCTYPE html>\n<html>", "web page"),
        (b"\xef\xbb\xbf<HTML>404</HTML>", "web page"),
        (b'{"error": "not found"}', "JSON"),
        (gzip.compress(b"model"), "gzip archive"),
        (lzma.compress(b"model"), "xz archive"),
    ],
    ids=["lfs", "page", "old-page", "json", "gzip", "xz"],
)
def test_what_stands_in_a_models_place_is_named(model, content, words):
    model.write_bytes(content)
    assert_refused(execute(NPU, "run", model), model, words)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_model_in_an_archive_is_to_be_unpacked(command, model, kind):
    archive = shutil.make_archive(model.with_name("packed"), kind, model.parent, model.name)
    assert_refused(command(archive), f"{kind} archive", "unpack")


def test_an_unsupported_operator(command, tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (4,), operator="HASHTABLE")
    assert_refused(command(model), model, "HASHTABLE", "npu ops")


def test_a_wrong_sized_raw_input(model, tmp_path):
    (tmp_path / "x.bin").write_bytes(bytes(143))
    result = execute(NPU, "run", model, "-i", tmp_path / "x.bin")
    assert_refused(result, "x.bin", "143 bytes", "needs 144", "'in0' (uint8 [1, 8, 6, 3])")


@pytest.mark.parametrize(
    ("array", "word"),
    [
        (np.zeros((1, 8, 6, 4), np.uint8), "[1, 8, 6, 4]"),
        (np.zeros((1, 3, 8, 6), np.uint8), "[1, 3, 8, 6]"),
        (np.full((1, 8, 6, 3), 0.5), "holds float64"),
        (np.array(["text"]), "plain numbers"),
    ],
)
def test_an_array_of_the_wrong_shape_or_type(model, tmp_path, array, word):
    assert_refused(execute(NPU, "run", model, "-i", save(tmp_path / "x.npy", array)), "x.npy", word)


@pytest.mark.parametrize("kind", ["BMP", "PNG", "JPEG", "WEBP", "GIF", "PPM", "npy"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_truncated_input(model, tmp_path, kind, share):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    file = io.BytesIO()
    if kind == "npy":
        np.save(file, pixels[:8, :6])
    else:
        Image.fromarray(pixels).save(file, kind)
    path = tmp_path / f"cut.{kind}"
    path.write_bytes(file.getvalue()[: int(file.tell() * share)])
    assert_refused(execute(NPU, "run", model, "-i", path), path)


def test_an_input_of_an_unknown_format(model, tmp_path):
    Image.new("RGB", (6, 8)).save(tmp_path / "p.tiff")
    assert_refused(
        execute(NPU, "run", model, "-i", tmp_path / "p.tiff"), "p.tiff", "BMP, PNG, JPEG"
    )


def test_a_picture_for_a_model_that_takes_none(tmp_path):
    Image.new("RGB", (6, 8)).save(tmp_path / "p.png")
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 640))
    assert_refused(execute(NPU, "run", model, "-i", tmp_path / "p.png"), "p.png", "[1, 640]")


def test_a_folder_without_samples(model, tmp_path):
    (tmp_path / "empty").mkdir()
    assert_refused(execute(NPU, "run", model, "-i", tmp_path / "empty"), "empty has no")


def test_an_output_folder_that_cannot_be_made(model, tmp_path):
    path = save(tmp_path / "x.npy", np.zeros(144, np.uint8))
    assert_refused(execute(NPU, "run", model, "-i", path, "--output", path), "cannot create", path)


@pytest.mark.parametrize(
    ("firmware", "words"),
    [
        ("none.bin", ["no firmware", "none.bin"]),
        ("npu.elf", ["wrong firmware", "not an NPU firmware image"]),
        ("npu-other-major.bin", ["protocol 2.0", "this library 1.0"]),
        ("npu-trap.bin", ["trapped at 0x"]),
    ],
)
def test_missing_or_wrong_firmware(model, firmware, words):
    result = execute(NPU, "run", model, NPU_SIM=f"firmware={BUILD / 'firmware' / firmware}")
    assert_refused(result, *words)


def test_a_failed_job(model):
    assert_refused(execute(NPU, "bench", model, NPU_SIM="fault=dma-error@3"), "DMA failed")


def test_a_missing_node_is_not_replaced_by_the_in_process_device(model):
    assert_refused(execute(NPU, "run", model, NPU_DEVICE="/dev/accel/accel99"), "accel99")


def test_a_damaged_crash_dump(tmp_path):
    (tmp_path / "dump").write_bytes(b"NPUDUMP\0" + bytes(20))
    assert_refused(execute(NPU, "inspect", tmp_path / "dump"), "dump", "truncated")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["launch"], "launch"),
        (["run"], "MODEL"),
        (["run", "MODEL", "--colour"], "--colour"),
        (["run", "MODEL", "--top", "0"], "--top"),
        (["run", "MODEL", "--std", "0"], "--std"),
        (["run", "MODEL", "-i", "a.npy", "-i", "b.npy"], "one -i for each input"),
        (["bench", "MODEL", "--runs", "-1"], "--runs"),
        (["bench", "MODEL", "--input-shape", "in0=big"], "NAME=1x224x224x3"),
        (["info", "--device", "gpu"], "auto, sim"),
        (["compile", "MODEL"], "--output"),
        (["compile", "MODEL", "-o", "MODEL"], "would replace the model"),
    ],
)
def test_wrong_usage_exits_with_2(model, arguments, word):
    arguments = [model if argument == "MODEL" else argument for argument in arguments]
    assert_refused(execute(NPU, *arguments), word, status=2)
