# SPDX-License-Identifier: MIT
"""What `npu run` takes from a TFLite model's metadata, and what it says where there is none."""

import zipfile

import flatbuffers
import numpy as np
import pytest
import tflite_builder
from ai_edge_litert import schema_py_generated as schema
from cli_support import NPU, assert_refused, execute, npu_json, run_on, write_model, write_wav
from PIL import Image
from places import corpus
from reference import run_reference

PIXEL = np.array([10, 200, 90])


def add_metadata(path, mean=None, std=None, labels=None, rate=None):
    """The fields' numbers are those of TensorFlow Lite's metadata_schema.fbs."""
    builder = flatbuffers.Builder()

    def table(offsets, small=(), words=()):
        builder.StartObject(8)
        for prepend, fields in (
            (builder.PrependUOffsetTRelativeSlot, offsets),
            (builder.PrependUint8Slot, small),
            (builder.PrependUint32Slot, words),
        ):
            for field, value in dict(fields).items():
                prepend(field, value, 0)
        return builder.EndObject()

    def list_of(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    source, result = {}, {}
    if mean:
        floats = (builder.CreateNumpyVector(np.float32(values)) for values in (mean, std))
        source[4] = list_of(table({1: table(dict(enumerate(floats)))}, {0: 1}))
    if rate:
        source[3] = table({1: table({}, words={0: rate, 1: 1})}, {0: 4})
    if labels:
        result[6] = list_of(table({0: builder.CreateString("names.txt")}, {2: 2}))
    graph = table({2: list_of(table(source)), 3: list_of(table(result))})
    builder.Finish(table({3: list_of(graph)}), b"M001")

    model = tflite_builder.parse(path.read_bytes())
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(builder.Output(), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [entry]
    path.write_bytes(tflite_builder.serialize(model))
    if labels:
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("names.txt", labels)
    return path


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (1, 1), tuple(PIXEL)).save(tmp_path / "p.png")
    return tmp_path / "p.png"


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "m.tflite", np.float32, (1, 1, 1, 3))


def labels_in(report):
    return [entry.get("label") for entry in report["outputs"][0]["top"]]


def test_the_metadata_scales_pixels_unless_a_flag_does(model, picture):
    add_metadata(model, [1, 2, 3], [4])
    np.testing.assert_array_equal(run_on(model, picture).ravel(), (PIXEL - [1, 2, 3]) / 4)
    np.testing.assert_array_equal(run_on(model, picture, "--std", 2).ravel(), PIXEL / 2)
    assert execute(NPU, "run", model, "-i", picture).stderr == ""


@pytest.mark.parametrize(
    ("mean", "std", "expected"), [(127.5, 127.5, PIXEL), (0, 256, PIXEL // 2 + 128)]
)
def test_scaled_pixels_are_quantized_without_a_needless_rounding(picture, mean, std, expected):
    path = picture.with_name("m.tflite")
    write_model(path, np.uint8, (1, 1, 1, 3), scale=1 / 128, zero_point=128)
    result = run_on(add_metadata(path, [mean], [std]), picture)
    np.testing.assert_array_equal(result.ravel(), expected)


@pytest.mark.parametrize(
    ("dtype", "formula"), [(np.float32, "(p - 127.5) / 127.5"), (np.int8, "p - 128")]
)
def test_an_assumed_scaling_is_said_once(tmp_path, picture, dtype, formula):
    (tmp_path / "set").mkdir()
    for name in "ab":
        (tmp_path / f"set/{name}.png").write_bytes(picture.read_bytes())
    model = write_model(tmp_path / "m.tflite", dtype, (1, 1, 1, 3))
    command = [NPU, "run", model, "-i", tmp_path / "set"]
    (line,) = execute(*command).stderr.splitlines()
    assert formula in line
    assert execute(*command, "--mean", 0).stderr == ""


def test_the_metadata_names_the_classes_unless_a_file_does(model, picture, tmp_path):
    add_metadata(model, labels="red\r\ngreen\r\nblue\r\n")
    assert labels_in(npu_json("run", model, "-i", picture)) == ["green", "blue", "red"]
    (tmp_path / "names").write_text("r\ng\nb\n")
    assert labels_in(npu_json("run", model, "-i", picture, "-l", tmp_path / "names")) == [*"gbr"]


@pytest.mark.parametrize(
    ("labels", "damage"),
    [("red\ngreen\n", b"green"), ("red\ngreen\nblue\n", b"greed")],
    ids=["too-few", "checksum"],
)
def test_packed_labels_that_are_wrong_are_left_out_aloud(model, picture, labels, damage):
    model.write_bytes(add_metadata(model, labels=labels).read_bytes().replace(b"green", damage))
    assert labels_in(npu_json("run", model, "-i", picture)) == [None] * 3
    assert "leaving out the model's labels" in execute(NPU, "run", model, "-i", picture).stderr


def test_sound_at_another_rate_than_the_models_is_refused(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 4))
    sound = write_wav(tmp_path / "s.wav", np.int16([1, 2, 3, 4]))
    assert_refused(execute(NPU, "run", add_metadata(model, rate=8000), "-i", sound), "8000 Hz")


def test_a_published_model_names_its_own_classes():
    model, picture = corpus("tflite/mobilenet_v1_0.25_128_quant.tflite"), corpus("images/owl.jpg")
    pixels = np.asarray(Image.open(picture).resize((128, 128), Image.Resampling.BILINEAR))
    best = run_reference(model.read_bytes(), [[pixels[None]]])[0][0].argmax()
    names = zipfile.ZipFile(model).read("imagenet_labels.txt").decode().splitlines()
    assert labels_in(npu_json("run", model, "-i", picture))[0] == names[best]
