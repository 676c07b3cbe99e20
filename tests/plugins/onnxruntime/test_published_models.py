# SPDX-License-Identifier: MIT
"""The corpus's models and MiniLM, with no CPU fallback, against ONNX Runtime's CPU."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import (
    OPTIMISED,
    UNOPTIMISED,
    assert_close,
    imported,
    npu,
    npu_session,
    on_cpu,
    options_of,
    steps_between,
    work_done,
)
from PIL import Image
from places import corpus

MINILM = Path(os.environ["NPU_SETUP_CACHE"]) / "minilm-onnx/model.onnx"
FLOAT = ["mnist", "derived_espcn_x3_float", "yunet_n_320_320"]
QUANTIZED = ["derived_espcn_x3_qdq", "derived_yunet_n_320_qdq"]

either_level = pytest.mark.parametrize("level", [UNOPTIMISED, OPTIMISED], ids=["plain", "default"])
needs_minilm = pytest.mark.skipif(not MINILM.exists(), reason="./dev test --all fetches MiniLM")


def path_of(name):
    return corpus(f"onnx/{name}.onnx")


def feed_for(name, picture="grace_hopper.bmp"):
    """YuNet takes blue, green and red from 0 to 255, and the others grey from 0 to 1."""
    image = Image.open(corpus(f"images/{picture}"))
    if "yunet" in name:
        pixels = np.asarray(image.convert("RGB").resize((320, 320)), np.float32)
        return {"input": np.ascontiguousarray(pixels[None, :, :, ::-1].transpose(0, 3, 1, 2))}
    key, side = ("Input3", 28) if name == "mnist" else ("input", 224)
    return {key: np.asarray(image.convert("L").resize((side, side)), np.float32)[None, None] / 255}


@either_level
@pytest.mark.parametrize("name", FLOAT)
def test_a_float_model_is_one_job_and_matches(name, level, capfd):
    feed = feed_for(name)
    results = npu_session(path_of(name), options_of(level)).run(None, feed)
    assert_close(results, on_cpu(path_of(name), feed))
    jobs, macs = work_done(capfd.readouterr().err)
    assert jobs == 1 and macs > 0


@pytest.mark.parametrize("name", FLOAT + QUANTIZED)
def test_the_importer_and_the_provider_give_the_same_bytes(name):
    feed = feed_for(name)
    expected = npu_session(path_of(name)).run(None, feed)
    for ours, theirs in zip(imported(path_of(name), feed)[0], expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["yunet_n_320_320", "derived_yunet_n_320_qdq"])
def test_only_the_input_of_59_convolutions_is_transposed(name):
    _, kinds = imported(path_of(name), feed_for(name))
    assert (kinds.count("conv_2d"), kinds.count("transpose")) == (59, 1)


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantized_model_has_floats_only_at_its_ends(name):
    results, kinds = imported(path_of(name), feed_for(name))
    assert (kinds.count("quantize"), kinds.count("dequantize")) == (1, len(results))


def cut_at_quantized_tensors(model):
    """The model with each quantized tensor as an output, and one that also has them as inputs."""
    whole = onnx.shape_inference.infer_shapes(model)
    declared = {each.name: each for each in whole.graph.value_info}
    names = [node.output[0] for node in whole.graph.node if node.op_type == "QuantizeLinear"]
    del whole.graph.output[:]
    whole.graph.output.extend(declared[name] for name in names)
    cut = onnx.ModelProto()
    cut.CopyFrom(whole)
    for name in names:
        cut.graph.input.add(name=f"given {name}", type=declared[name].type)
    for node in cut.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in names:
            node.input[0] = f"given {node.input[0]}"
    return whole, cut, names


@pytest.mark.parametrize("name", QUANTIZED)
def test_each_quantized_layer_is_within_one_step_given_the_references_inputs(name, capfd):
    whole, cut, names = cut_at_quantized_tensors(onnx.load(path_of(name)))
    expected = on_cpu(whole, feed_for(name))
    feed = feed_for(name) | {f"given {n}": x for n, x in zip(names, expected, strict=True)}
    results = npu_session(cut).run(None, feed)
    assert work_done(capfd.readouterr().err)[1] > 0
    assert "dequantize" not in imported(cut, feed)[1]
    for tensor, ours, theirs in zip(names, results, expected, strict=True):
        assert steps_between(ours, theirs).max() <= 1, tensor


def overlap(a, b):
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    common = sides.clip(0).prod()
    return common / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - common)


def faces(outputs):
    """YuNet's outputs are the classes, objectness and boxes of its three grids."""
    candidates = []
    for level, stride in enumerate((8, 16, 32)):
        scores = np.sqrt(outputs[level] * outputs[3 + level]).ravel()
        for cell in np.flatnonzero(scores > 0.7):
            row, column = divmod(cell, 320 // stride)
            box = outputs[6 + level][0, cell]
            centre, half = (
                (box[:2] + np.array([column, row])) * stride,
                np.exp(box[2:]) * stride / 2,
            )
            candidates.append((scores[cell], np.concatenate([centre - half, centre + half])))
    kept = []
    for _, box in sorted(candidates, key=lambda candidate: -candidate[0]):
        if all(overlap(box, other) < 0.3 for other in kept):
            kept.append(box)
    return kept


@either_level
@pytest.mark.parametrize("picture", ["grace_hopper.bmp", "face.jpg"])
def test_quantized_yunet_finds_the_references_faces(picture, level, capfd):
    name = "derived_yunet_n_320_qdq"
    feed = feed_for(name, picture)
    expected = faces(on_cpu(path_of(name), feed))
    found = faces(npu_session(path_of(name), options_of(level)).run(None, feed))
    assert work_done(capfd.readouterr().err)[0] == 1
    assert len(found) == len(expected) > 0
    for face in expected:
        assert max(overlap(face, box) for box in found) >= 0.9


def tokens(*sentences):
    """Padded with zeros, which the mask leaves out."""
    ids = np.zeros((len(sentences), max(map(len, sentences))), np.int64)
    for row, sentence in zip(ids, sentences, strict=True):
        row[: len(sentence)] = sentence
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}


SHORT = [101, 7592, 2088, 102]
LONG = [101, 2023, 2003, 2019, 2742, 6251, 1012, 102]


@needs_minilm
@either_level
def test_minilm_runs_whole_at_each_batch_and_length(level, capfd):
    session = npu_session(MINILM, options_of(level))
    for feed in (tokens(SHORT), tokens(LONG, SHORT)):
        assert_close(session.run(None, feed), on_cpu(MINILM, feed))
    jobs, macs = work_done(capfd.readouterr().err)
    # Its layers have over ten million weights, and the runs have 20 tokens.
    assert jobs == 2 and macs > 20 * 10**7


@needs_minilm
def test_npu_run_takes_minilm_with_one_inputs_shape(tmp_path):
    feed = tokens(LONG, SHORT)
    inputs = []
    for name, array in feed.items():
        np.save(tmp_path / name, array)
        inputs += ["-i", tmp_path / f"{name}.npy"]
    result = npu("run", MINILM, "--input-shape", "2x8", *inputs, "--output", tmp_path, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["counters"]["jobs"] == 1
    assert_close([np.load(tmp_path / "output_0.npy")], on_cpu(MINILM, feed))
