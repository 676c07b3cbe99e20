# SPDX-License-Identifier: MIT
"""A Piper voice, with no node on the CPU."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx_support import (
    CPU,
    OPTIMISED,
    UNOPTIMISED,
    assert_close,
    npu_session,
    on_cpu,
    options_of,
    work_done,
)

FOLDER = Path(os.environ["NPU_SETUP_CACHE"]) / "piper-voice"
VOICE = FOLDER / "voice.onnx"
# "Hello world" and "Yes", in the phonetic alphabet.
PHRASES = ["h\u0259l\u02c8o\u028a w\u02c8\u025c\u02d0ld.", "j\u02c8\u025bs!"]
USUAL_NOISE = [0.667, 1, 0.8]

pytestmark = pytest.mark.skipif(not VOICE.exists(), reason="./dev test --long fetches the voice")


def feed_for(phrase, scales):
    """A blank follows each phoneme."""
    numbers = json.loads((FOLDER / "voice.json").read_text())["phoneme_id_map"]
    ids = [numbers[each][0] for each in "_".join(f"^{phrase}$")]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array(scales, "f"),
    }


def with_latent():
    """The voice with seeds and with its vocoder's input as an output, and that vocoder alone."""
    model = onnx.load(VOICE)
    nodes = list(model.graph.node)
    for seed, node in enumerate(nodes):
        if node.op_type == "RandomNormalLike":
            node.attribute.append(onnx.helper.make_attribute("seed", float(seed)))
    start = [node.name for node in nodes].index("/dec/conv_pre/Conv")
    latent = onnx.helper.make_tensor_value_info(nodes[start].input[0], onnx.TensorProto.FLOAT, None)
    graph = onnx.helper.make_graph(
        nodes[start:], "vocoder", [latent], model.graph.output, model.graph.initializer
    )
    vocoder = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=10)
    model.graph.output.append(latent)
    return model, vocoder


@pytest.mark.parametrize(
    ("level", "scales"),
    [(UNOPTIMISED, [0, 1, 0]), (OPTIMISED, [0, 1, 0]), (OPTIMISED, USUAL_NOISE)],
)
def test_each_half_of_the_voice_says_what_the_cpu_says(level, scales, capfd):
    """The vocoder magnifies the roundings before it, until even the CPU's two levels of
    optimisation are 1e-4 apart. So it is compared on the NPU's own latent."""
    model, vocoder = with_latent()
    session = npu_session(model, options_of(level), strict=True)
    reference = ort.InferenceSession(model.SerializeToString(), options_of(), providers=CPU)
    for phrase in PHRASES:
        feed = feed_for(phrase, scales)
        sound, latent = session.run(None, feed)
        assert_close([latent], reference.run(None, feed)[1:])
        assert_close([sound], on_cpu(vocoder, {vocoder.graph.input[0].name: latent}))
    assert work_done(capfd.readouterr().err)[1] > 1e9


def test_with_its_usual_noise_it_never_says_a_phrase_twice_alike():
    session = npu_session(VOICE, options_of(OPTIMISED), strict=True)
    feed = feed_for(PHRASES[0], USUAL_NOISE)
    (usual,) = on_cpu(VOICE, feed)
    one, other = (session.run(None, feed)[0] for _ in range(2))
    assert not np.array_equal(one, other)
    for sound in one, other:
        assert 1 / 3 < sound.size / usual.size < 3 and 1 / 3 < sound.std() / usual.std() < 3
