# SPDX-License-Identifier: MIT
"""Mixtures of experts, state-space models and the rest, against llama.cpp's CPU backend."""

import functools
import http.client
import json
import re

import gguf_architectures
import numpy as np
import pytest
from llama_programs import ON_CPU, ON_NPU, STRICT, completion, model_options, run, work_in
from places import CHECKOUT
from test_server import server


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("architectures")

    @functools.cache
    def model(name, *quantization):
        if not quantization:
            return gguf_architectures.seeded(folder, name)
        path = folder / f"{name}-{quantization[-1]}.gguf"
        run(
            "llama-quantize", *quantization[:-1], model(name), path, quantization[-1], 1, env=ON_CPU
        )
        return path

    return model


def assert_every_layer_on_device(log):
    """The first of the two splits is llama.cpp's own look-up of the tokens."""
    assert "offloaded 3/3 layers" in log
    assert set(re.findall(r"splits = ([^,]*), input", log)) in ({"2"}, {"2 / 2"}, {"2", "2 / 2"})
    assert work_in(log).macs > 0


def assert_same_predictions(model, folder, *options, divergence):
    """An untrained model's perplexity says little, so the probabilities are compared too."""
    text = folder / "text"
    text.write_text((CHECKOUT / "LICENSES/GPL-2.0").read_text()[:1000])
    sizes = ["-c", 64, "-b", 128, "--chunks", 4]
    command = ["llama-perplexity", *model_options(model), "-f", text, *sizes, *options]
    command += ["--kl-divergence-base", folder / "logits"]
    run(*command, env=ON_CPU)
    result = run(*command, "--kl-divergence", env=STRICT)
    log = result.stdout + result.stderr
    ratio, found = (
        float(re.search(rf"Mean +{re.escape(name)} *: *(\S+)", log)[1])
        for name in ("PPL(Q)/PPL(base)", "KLD")
    )
    print(f"{model.name}: {ratio} times the CPU's perplexity, with a divergence of {found}")
    assert abs(ratio - 1) <= 0.01
    assert found <= divergence
    assert_every_layer_on_device(log)


DECODERS = [name for name in gguf_architectures.ARCHITECTURES if "bert" not in name]


@pytest.mark.parametrize("name", DECODERS)
def test_a_prompt_gives_the_predictions_of_the_cpu(model_of, name, tmp_path):
    # Two sequences, whose states and caches pass from one batch to the next.
    assert_same_predictions(model_of(name), tmp_path, "-ub", 64, divergence=1e-4)


@pytest.mark.parametrize("name", DECODERS)
def test_decoding_gives_the_tokens_of_the_cpu(model_of, name):
    command = completion(model_of(name), 12, "-c", 256)
    result = run(*command, env=STRICT)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert work_in(result.stderr).jobs == 12


@pytest.mark.parametrize(
    ("name", "quantization"),
    [
        ("qwen3moe", "Q4_K_M"),
        ("qwen3moe", "--pure Q2_K"),
        ("llama", "--pure Q3_K"),
        ("llama", "IQ4_XS"),
        ("deepseek2", "Q8_0"),
        ("gpt-oss", "MXFP4_MOE"),
        ("mamba2", "IQ4_NL"),
    ],
)
def test_quantized_files_give_the_predictions_of_the_cpu(model_of, name, quantization, tmp_path):
    assert_same_predictions(model_of(name, *quantization.split()), tmp_path, divergence=0.01)


@pytest.mark.parametrize("name", ["gpt-oss", "bloom"])
def test_sinks_and_alibi_work_in_unfused_attention(model_of, name, tmp_path):
    assert_same_predictions(model_of(name), tmp_path, "-fa", "off", divergence=1e-4)


@pytest.mark.parametrize("kind", ["q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl", "f8_e4m3"])
def test_each_type_of_cache_gives_the_predictions_of_the_cpu(seeded, kind, tmp_path):
    assert_same_predictions(seeded, tmp_path, "-ctk", kind, "-ctv", kind, divergence=0.002)


@pytest.mark.parametrize("options", [("-fa", "off"), ("-ctv", "q4_0", "--kv-unified")])
def test_quantized_keys_work_in_each_form_of_attention(seeded, options, tmp_path):
    assert_same_predictions(seeded, tmp_path, "-ctk", "q8_0", *options, divergence=0.002)


QUANTIZED_CACHE = ("-c", 256, "-ctk", "q8_0", "-ctv", "q8_0")


def test_a_full_quantized_cache_is_shifted_in_place(seeded):
    prompt = (CHECKOUT / "LICENSES/GPL-2.0").read_text().replace(" ", "")[:244]
    command = completion(seeded, 16, *QUANTIZED_CACHE, "--context-shift", "-p", prompt)
    result = run(*command, env=STRICT)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert work_in(result.stderr).jobs == 16 + 1


def test_a_quantized_cache_may_stay_on_the_cpu(seeded):
    command = completion(seeded, 8, *QUANTIZED_CACHE, "--no-kv-offload")
    result = run(*command, env=ON_NPU)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert work_in(result.stderr).macs > 0


@pytest.mark.parametrize("name", ["llama", "jamba"])
@pytest.mark.parametrize("saved_on_npu", [True, False])
def test_a_saved_state_passes_between_the_npu_and_the_cpu(model_of, name, saved_on_npu, tmp_path):
    saves, restores = (STRICT, ON_CPU) if saved_on_npu else (ON_CPU, STRICT)
    state = ("--prompt-cache", tmp_path / "state")
    command = completion(model_of(name), 8, *QUANTIZED_CACHE, *state)
    first, second = run(*command, env=saves), run(*command, env=restores)
    assert "loaded a session with prompt size" in second.stderr
    assert second.stdout == first.stdout
    assert work_in((first if saved_on_npu else second).stderr).macs > 0


@pytest.mark.parametrize("name", ["bert", "nomic-bert"])
def test_an_encoder_gives_the_embeddings_of_the_cpu(model_of, name, tmp_path):
    def embeddings(env):
        with server(model_of(name), tmp_path / "log", env, "--embeddings") as (_, port):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
            texts = {"input": ["Once upon a time", "there was a little girl"]}
            connection.request("POST", "/v1/embeddings", json.dumps(texts))
            reply = json.load(connection.getresponse())
            connection.close()
        return np.array([each["embedding"] for each in reply["data"]])

    expected, got = embeddings(ON_CPU), embeddings(STRICT)
    assert np.abs(expected[0] - expected[1]).max() > 0.01
    # The CPU's GELU and attention round to fp16.
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-3 * np.abs(expected).max())
    assert_every_layer_on_device((tmp_path / "log").read_text(errors="replace"))
