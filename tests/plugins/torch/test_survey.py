# SPDX-License-Identifier: MIT
"""Models of many architectures give the CPU's results, and fall back only as the manual says."""

import json
import os
import re
import wave
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from architectures import ARCHITECTURES, assert_the_device_does_as_the_cpu, build
from differential import assert_alike
from places import CHECKOUT

CACHE = Path(os.environ["NPU_SETUP_CACHE"])


def listed_fallbacks():
    """The manual has a row for each model that falls back, with its operators."""
    page = (CHECKOUT / "docs/reference/framework-operators.md").read_text()
    section = page.partition("### Surveyed models\n")[2].partition("\n#")[0]
    assert f"{len(ARCHITECTURES)} architectures" in " ".join(section.split())
    rows = [re.findall(r"`(.*?)`", line) for line in section.splitlines() if line.startswith("| `")]
    return {model: {f"aten::{name}" for name in names} for model, *names in rows}


def test_nine_in_ten_have_no_fallback():
    assert listed_fallbacks().keys() <= ARCHITECTURES.keys()
    assert len(ARCHITECTURES) >= max(60, 10 * len(listed_fallbacks()))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture(name):
    with torch.npu.strict(False):
        assert_the_device_does_as_the_cpu(*build(name))
    assert set(torch.npu.fallbacks()) == listed_fallbacks().get(name, set())


@pytest.mark.parametrize("name", ["qwen3_moe", "mamba", "ssdlite", "swin", "wav2vec2"])
def test_a_compiled_architecture(name):
    torch.compiler.reset()
    assert_the_device_does_as_the_cpu(*build(name), compiled=True)


@pytest.mark.parametrize("compiled", [False, True])
@torch.no_grad()
def test_whisper_transcribes_speech(compiled):
    torch.compiler.reset()
    with wave.open(str(CACHE / "whisper-source/samples/jfk.wav")) as recording:
        sound = np.frombuffer(recording.readframes(recording.getnframes()), np.int16) / 32768
    features = transformers.WhisperFeatureExtractor()(
        sound, sampling_rate=16000, return_tensors="pt"
    ).input_features
    model = transformers.WhisperForConditionalGeneration.from_pretrained(CACHE / "whisper-tiny")
    options = {"return_dict_in_generate": True, "output_logits": True}
    want = model.generate(features, **options)
    words = json.loads((CACHE / "whisper-tiny/vocab.json").read_text())
    assert words["Ġcountry"] in want.sequences

    model.to("npu")
    if compiled:
        model.model.encoder.compile(backend="npu")
        model.forward = torch.compile(model.forward, backend="npu")
    macs = torch.npu.counters().macs
    got = model.generate(features.to("npu"), **options)
    assert torch.npu.counters().macs - macs > 10**10
    assert got.sequences.tolist() == want.sequences.tolist()
    assert_alike(torch.stack(got.logits), torch.stack(want.logits))
