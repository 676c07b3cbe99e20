# SPDX-License-Identifier: MIT
"""ONNX files as the npu command meets them: good ones, odd ones and damaged ones."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx_support import assert_close, floats, imported, model_of, npu, on_cpu
from PIL import Image

import npu_stack

WEIGHTS = floats(4, 3, 3, 3)
FEED = {"x": floats(1, 3, 8, 6)}


def convolution(shape="1, 3, 8, 6", weights=WEIGHTS):
    text = f"(float[{shape}] x) => (float[?, 4, ?, ?] y) {{ c = Conv(x, w) y = Relu(c) }}"
    return model_of(text, w=weights)


def saved(model, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def run(path, *arguments, **variables):
    folder = path.parent / "results"
    if "-i" not in arguments:
        np.save(path.parent / "x.npy", FEED["x"])
        arguments += ("-i", path.parent / "x.npy")
    result = npu("run", path, *arguments, "--output", folder, "--json", **variables)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["counters"]["macs"] > 0
    return [np.load(folder / "output_0.npy")]


def assert_refused(path, *words, arguments=()):
    """Options that do not fit the model are wrong usage."""
    result = npu("run", path, *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2 if arguments else 1, 1), (
        result.stderr
    )
    for word in (path.name, *words):
        assert word in result.stderr


def test_a_model_is_told_by_its_content_and_compiles_to_a_program(tmp_path):
    path = saved(convolution(), tmp_path / "model.tflite")
    assert npu("compile", path, "-o", tmp_path / "model.npu").returncode == 0
    for each in (path, tmp_path / "model.npu"):
        assert_close(run(each), on_cpu(convolution(), FEED))


def test_a_picture_becomes_an_input_with_its_channels_first(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 6, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "p.png")
    scale = ("--mean", "10,20,30", "--std", "2")
    results = run(saved(convolution(), tmp_path / "m.onnx"), "-i", tmp_path / "p.png", *scale)
    planes = ((pixels - np.float32([10, 20, 30])) / 2).transpose(2, 0, 1)[None]
    assert_close(results, on_cpu(convolution(), {"x": planes}))


def test_a_free_batch_is_one_and_other_free_dimensions_must_be_set(tmp_path):
    expected = on_cpu(convolution(), FEED)
    assert_close(run(saved(convolution("N, 3, 8, 6"), tmp_path / "m.onnx")), expected)
    path = saved(convolution("N, 3, H, W"), tmp_path / "m.onnx")
    assert_refused(path, "'x'", "[N, 3, H, W]", "--input-shape")
    assert_refused(path, "cannot become [8, 6]", arguments=("--input-shape", "8x6"))
    assert_refused(path, "no input 'z'", "'x'", arguments=("--input-shape", "z=1x3x8x6"))
    assert_close(run(path, "--input-shape", "x=1x3x8x6"), expected)


def test_a_model_can_be_cut_before_what_is_not_supported(tmp_path):
    model = model_of(
        "(float[2] x) => (float[2] y) { a = Neg(x) "
        "b = ai.onnx.ml.Binarizer(a) y = ai.onnx.ml.Normalizer(b) }",
    )
    assert_refused(
        saved(model, tmp_path / "m.onnx"), "Binarizer (node 1), ai.onnx.ml.Normalizer (node 2)"
    )
    assert_close(imported(model, {"x": floats(2)}, output_tensor="a")[0], [-floats(2)])


def test_keep_unsupported_gives_a_graph_that_explains_itself():
    model = model_of(
        "(float[2] x) => (float[2] y) <float[2] a> { a = ai.onnx.ml.Binarizer(x) y = Neg(a) }"
    )
    graph = npu_stack.Graph.load(model.SerializeToString(), keep_unsupported=True)
    assert [(node.name, node.reason) for node in graph.placement()] == [
        ("ai.onnx.ml.Binarizer #0", "the operator ai.onnx.ml.Binarizer is not supported"),
        ("Neg #1", ""),
    ]
    with pytest.raises(npu_stack.Error, match="Binarizer #0 is not supported"):
        graph.compile()


@pytest.mark.parametrize(
    ("text", "opset", "words"),
    [
        ("(double[2] x) => (double[2] y) { y = Neg(x) }", 21, ("'x'", "float64")),
        ("(float[2] x, int64[1] s) => (float[?] y) { y = Reshape(x, s) }", 21, ("'s'", "run time")),
        ("(float[2] x) => (float[2] y) { y = Neg <fast = 1> (x) }", 21, ("attribute 'fast'",)),
        ("(float[2] x) => (float[2] y) { y = Neg(x) }", 99, ("opset 99",)),
        ("(float[2] x) => (float[2] y) { y = Neg(z) }", 21, ("Neg #0", "'z' has no value")),
        ("(float[2] x) => (int32[2] y) { y = Neg(x) }", 21, ("declared as int32",)),
        ("(float[2] x, float[3] z) => (float[?] y) { y = Add(x, z) }", 21, ("[2] and [3]",)),
    ],
)
def test_a_refusal_names_its_cause(text, opset, words, tmp_path):
    assert_refused(saved(model_of(text, opset), tmp_path / "m.onnx"), *words)


def test_a_file_that_is_cut_short_anywhere_is_refused(tmp_path):
    content = convolution().SerializeToString()
    for size in range(len(content)):
        with pytest.raises(npu_stack.Error) as caught:
            npu_stack.Graph.load(content[:size])
        assert caught.value.status == npu_stack.Status.INVALID_MODEL
    (tmp_path / "m.onnx").write_bytes(content[: len(content) // 2])
    assert_refused(tmp_path / "m.onnx", "cut short")


def test_a_small_file_cannot_ask_for_unlimited_tables():
    ranges = " ".join(f"r{i} = Range(zero, end, one)" for i in range(9))
    total = ", ".join(f"r{i}" for i in range(9))
    text = f"() => (int64[?] y) {{ {ranges} y = Sum({total}) }}"
    for end, words in ((2**22, "limit of 256 MiB"), (2**22 + 1, "limit is 4194304")):
        with pytest.raises(npu_stack.Error, match=words):
            npu_stack.Graph.load(model_of(text, zero=0, one=1, end=end).SerializeToString())


def test_weights_of_the_wrong_size_are_refused(tmp_path):
    model = convolution()
    model.graph.initializer[0].raw_data = bytes(12)
    assert_refused(saved(model, tmp_path / "m.onnx"), "'w'", "12 bytes", "432")


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "uint32", "int64", "bool"])
def test_constants_may_be_lists_of_numbers(dtype):
    values = np.array([-3, 0, 100]).astype(dtype)
    code = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
    model = model_of("(int64[3] i) => (float[3] y) { g = Gather(c, i) y = Cast <to = 1> (g) }")
    model.graph.initializer.append(onnx.helper.make_tensor("c", code, [3], values.tolist()))
    assert not model.graph.initializer[0].raw_data
    assert_close(imported(model, {"i": np.arange(3)})[0], [values.astype(np.float32)])


def with_external_data(folder, location, **entries):
    model = convolution()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weights.external_data.add(key=key, value=str(value))
    return saved(model, folder / "m.onnx")


def test_external_data_is_read_afresh_even_with_the_cache_on(tmp_path):
    path = with_external_data(tmp_path, "data/w.bin", offset=3, length=WEIGHTS.nbytes)
    (tmp_path / "data").mkdir()
    for weights in (WEIGHTS, -WEIGHTS):
        (tmp_path / "data/w.bin").write_bytes(b"abc" + weights.tobytes() + b"xyz")
        results = run(path, NPU_CACHE=str(tmp_path / "cache"))
        assert_close(results, on_cpu(convolution(weights=weights), FEED))


def test_a_model_and_its_data_may_be_links_into_one_folder(tmp_path):
    blob = with_external_data(tmp_path / "blobs", "w.bin")
    WEIGHTS.tofile(tmp_path / "blobs/1234")
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to(blob)
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/1234")
    assert_close(run(tmp_path / "snapshot/m.onnx"), on_cpu(convolution(), FEED))


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "linked folder", "sibling"])
def test_external_data_cannot_be_outside_the_models_folder(way, tmp_path):
    folder = tmp_path / "model"
    other = tmp_path / "model-private"
    for each in (folder, other):
        each.mkdir()
    for each in (tmp_path, other):
        WEIGHTS.tofile(each / "w.bin")
    (folder / "link").symlink_to("../w.bin")
    (folder / "linked folder").symlink_to("..")
    (folder / "sibling").symlink_to(other / "w.bin")
    names = {"parent": "../w.bin", "absolute": tmp_path / "w.bin", "linked folder": f"{way}/w.bin"}
    assert_refused(with_external_data(folder, names.get(way, way)), "outside the model's folder")


def test_external_data_that_is_missing_short_or_no_file_is_refused(tmp_path):
    assert_refused(with_external_data(tmp_path, "w.bin"), "w.bin", "No such file")
    WEIGHTS.tofile(tmp_path / "w.bin")
    assert_refused(with_external_data(tmp_path, "w.bin", offset=2**64 - 1), "has only 432")
    assert_refused(with_external_data(tmp_path, "w.bin", length="-1"), "length '-1'")
    os.mkfifo(tmp_path / "pipe")
    assert_refused(with_external_data(tmp_path, "pipe"), "not a regular file")
    with pytest.raises(npu_stack.Error, match="by its path"):
        npu_stack.Graph.load(with_external_data(tmp_path, "w.bin").read_bytes())
