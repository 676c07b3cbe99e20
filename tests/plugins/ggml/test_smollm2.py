# SPDX-License-Identifier: MIT
"""SmolLM2-135M-Instruct, as llama.cpp's converter and quantizer leave it."""

import subprocess

import pytest
from llama_programs import CACHE, assert_same_perplexity
from places import CHECKOUT


@pytest.mark.parametrize("kind", ["F16", "Q8_0", "Q4_0", "Q4_K_M"])
def test_perplexity_is_that_of_the_cpu(kind):
    model = CACHE / f"smollm2-gguf/{kind}.gguf"
    assert assert_same_perplexity(model, "-c", 512, "-b", 512, "--chunks", 4) < 100


def test_perplexity_with_a_quantized_cache_is_that_of_the_cpu():
    options = ("-c", 512, "-b", 512, "--chunks", 4, "-ctk", "q8_0", "-ctv", "q8_0")
    assert assert_same_perplexity(CACHE / "smollm2-gguf/Q8_0.gguf", *options) < 100


def test_the_example_goes_from_the_model_to_text_in_the_guest(tmp_path):
    example = [CHECKOUT / "examples/llama_in_vm.sh", CACHE / "smollm2"]
    text = subprocess.check_output(example, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)
    assert text.startswith("The capital of France is Paris.")
