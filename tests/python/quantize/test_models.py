# SPDX-License-Identifier: MIT
"""Published float models, each quantized with one command."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from places import corpus
from quantizing import decibels, in_the_framework, on_the_device, quantize
from resnet18 import resnet18
from tflite_builder import parse, serialize

import npu_stack

RESNET8 = "tflite/mlperf_tiny_ic_resnet8_float.tflite"
AS_PIXELS = ["--pixels", "--mean", "0", "--std", "1"]


@pytest.fixture
def cifar(tmp_path):
    """A file of 100 pictures, and the other 200 with their classes."""
    pixels = np.fromfile(corpus("datasets/cifar10_test_300x32x32x3_u8.bin"), np.uint8)
    pixels = pixels.reshape(300, 1, 32, 32, 3)
    classes = np.fromfile(corpus("datasets/cifar10_test_300_labels_u8.bin"), np.uint8)
    pixels[:100].tofile(tmp_path / "pictures.bin")
    classes[:100].tofile(tmp_path / "classes.bin")
    return tmp_path / "pictures.bin", np.float32(pixels[100:]), classes[100:]


def accuracy(results, classes):
    return 100 * np.mean([scores.argmax() for (scores,) in results] == classes)


def pictures(names, size, mean, std):
    for name in names:
        picture = Image.open(corpus(f"images/{name}")).convert("RGB")
        pixels = np.float32(picture.resize((size, size), Image.BILINEAR))
        yield np.float32((pixels - mean) / std)[None]


def assert_on_integers(path):
    """The MAC engine takes four times as long over floats."""
    layers = npu_stack.Model(path, npu_stack.Device("sim")).profile()
    products = [layer for layer in layers if layer.macs]
    assert sum(x.macs for x in products) / sum(x.mac_cycles for x in products) > 2048 / 4


def test_resnet8_keeps_its_accuracy_and_litert_gives_the_devices_bytes(cifar, tmp_path):
    data, others, classes = cifar
    model, output = corpus(RESNET8), tmp_path / "int8.tflite"
    report = quantize(model, data, output, *AS_PIXELS, "--truth", tmp_path / "classes.bin")
    ours = on_the_device(output, others)
    assert accuracy(ours, classes) >= accuracy(in_the_framework(model, others), classes) - 2
    assert output.stat().st_size < 0.4 * model.stat().st_size
    assert np.array(ours).tobytes() == np.array(in_the_framework(output, others)).tobytes()
    assert_on_integers(output)

    seen = np.float32(np.fromfile(data, np.uint8).reshape(100, 1, 32, 32, 3))
    truth = np.fromfile(tmp_path / "classes.bin", np.uint8)
    for key, path, cost in (("accuracy_before", model, "before"), ("accuracy", output, "after")):
        expected = accuracy(in_the_framework(path, seen), truth)
        assert 100 * report["quality"][key] == pytest.approx(expected)
        assert report[cost]["bytes"] == path.stat().st_size


def test_a_fragile_layer_of_resnet8_is_found_and_mended(cifar, tmp_path):
    data, others, classes = cifar
    model = parse(corpus(RESNET8).read_bytes())
    graph = model.subgraphs[0]

    def scale(index, place, factor):
        tensor = graph.tensors[index]
        values = np.frombuffer(model.buffers[tensor.buffer].data, np.float32).copy()
        values.reshape(tensor.shape)[place] *= factor
        model.buffers[tensor.buffer].data = values.view(np.uint8)

    # The two convolutions of the second block.
    first, second = graph.operators[4:6]
    assert second.inputs[0] == first.outputs[0]
    for operand in first.inputs[1:]:
        scale(operand, 0, 500)
    scale(second.inputs[1], (..., 0), 1 / 500)
    fragile, output = tmp_path / "fragile.tflite", tmp_path / "int8.tflite"
    fragile.write_bytes(serialize(model))
    exact = accuracy(in_the_framework(fragile, others), classes)

    report = quantize(fragile, data, output, *AS_PIXELS)
    assert report["worst"][0] == graph.tensors[first.outputs[0]].name.decode()
    assert accuracy(on_the_device(output, others), classes) < exact - 10
    report = quantize(fragile, data, output, *AS_PIXELS, "--max-drop", "3")
    assert 1 <= len(report["raised"]) <= 3
    assert accuracy(on_the_device(output, others), classes) >= exact - 3


def test_resnet18_keeps_its_top_classes(tmp_path):
    model, output = tmp_path / "resnet18.onnx", tmp_path / "int8.onnx"
    model.write_bytes(resnet18(Path(os.environ["NPU_SETUP_CACHE"], "resnet18/model.safetensors")))
    scaling = ["--mean", "123.675,116.28,103.53", "--std", "58.395,57.12,57.375"]
    quantize(model, corpus("images"), output, *scaling)
    names = ["bird.bmp", "cat.bmp", "grace_hopper.bmp", "hot_dog.jpg", "owl.jpg", "parrot.jpg"]
    mean, std = (np.float32(each.split(",")) for each in scaling[1::2])
    samples = [x.transpose(0, 3, 1, 2).copy() for x in pictures(names, 224, mean, std)]
    expected = np.argmax(in_the_framework(model, samples), -1)
    for results in (on_the_device(output, samples), in_the_framework(output, samples)):
        assert np.argmax(results, -1).tolist() == expected.tolist()
    assert output.stat().st_size < 0.3 * model.stat().st_size
    assert_on_integers(output)


def test_mnist_is_quantized_though_its_opset_is_old_and_its_bias_a_matrix(tmp_path):
    model, output = corpus("onnx/mnist.onnx"), tmp_path / "int8.onnx"
    samples = np.random.default_rng(0).random((8, 1, 1, 28, 28), np.float32)
    np.save(tmp_path / "x.npy", samples)
    report = quantize(model, tmp_path / "x.npy", output)
    assert {layer["precision"] for layer in report["layers"]} == {"int8"}
    assert decibels(in_the_framework(model, samples), on_the_device(output, samples)) > 20


PEOPLE_AND_THINGS = ["face.jpg", "grace_hopper.bmp", "hot_dog.jpg", "sunflower.bmp"]


def assert_same_faces(expected, actual, tolerance):
    """Each has the scores and the boxes of its anchors, for each picture."""
    found = []
    for (scores, boxes), (our_scores, our_boxes) in zip(expected, actual, strict=True):
        found.append(bool(scores.max() > 0.7))
        assert (our_scores.max() > 0.7) == found[-1]
        if found[-1]:
            best = our_scores.argmax()
            assert scores[best] > scores.max() - 0.1
            np.testing.assert_allclose(our_boxes[best], boxes[best], rtol=0, atol=tolerance)
    assert found == [True, True, False, False]


def test_yunet_keeps_its_faces(tmp_path):
    model, output = corpus("onnx/yunet_n_320_320.onnx"), tmp_path / "int8.onnx"
    quantize(model, corpus("images"), output, "--mean", "0", "--std", "1")
    samples = [x.transpose(0, 3, 1, 2).copy() for x in pictures(PEOPLE_AND_THINGS, 320, 0, 1)]

    def faces(results):
        for outputs in results:
            classes, objects, boxes = (np.hstack(outputs[i : i + 3])[0] for i in (0, 3, 6))
            yield np.sqrt(classes * objects)[:, 0], boxes

    # A box is in cells of the grid.
    assert_same_faces(
        faces(in_the_framework(model, samples)), faces(on_the_device(output, samples)), 0.25
    )
    assert output.stat().st_size < 0.7 * model.stat().st_size


def test_mediapipes_detector_keeps_its_faces(tmp_path):
    model = corpus("tflite/mediapipe_face_detection_short_range_fp16.tflite")
    output = tmp_path / "int8.tflite"
    quantize(model, corpus("images"), output)
    samples = list(pictures(PEOPLE_AND_THINGS, 128, 127.5, 127.5))

    def faces(results):
        for boxes, logits in results:
            yield 1 / (1 + np.exp(-np.clip(logits[0, :, 0], -50, 50))), boxes[0, :, :4]

    ours = on_the_device(output, samples)
    # A box is in pixels, of 128.
    assert_same_faces(faces(in_the_framework(model, samples)), faces(ours), 4)
    for theirs, mine in zip(in_the_framework(output, samples), ours, strict=True):
        assert all(np.array_equal(a, b) for a, b in zip(theirs, mine, strict=True))


@pytest.mark.parametrize(("precision", "least", "size"), [("int16", 30, 0.4), ("weights", 30, 0.4)])
def test_the_other_precisions_lose_less(precision, least, size, cifar, tmp_path):
    data, others, _ = cifar
    model, output = corpus(RESNET8), tmp_path / "small.tflite"
    quantize(model, data, output, *AS_PIXELS, "--precision", precision)
    ours = on_the_device(output, others[:20])
    assert decibels(in_the_framework(model, others[:20]), ours) > least
    np.testing.assert_allclose(ours, in_the_framework(output, others[:20]), rtol=0, atol=1e-4)
    assert output.stat().st_size < size * model.stat().st_size
