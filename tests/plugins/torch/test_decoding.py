# SPDX-License-Identifier: MIT
"""Sampling and beam search with a small seeded GPT-2."""

import copy

import pytest
import torch
from decoding import STRATEGIES, assert_the_same_tokens
from transformers import GPT2Config, GPT2LMHeadModel

PROMPTS = [[5, 80, 31, 7], [199, 199, 12, 64]]


def models():
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "vocab_size": 200}
    config = GPT2Config(**sizes, initializer_range=0.3, bos_token_id=199, eos_token_id=199)
    model = GPT2LMHeadModel(config).eval()
    return model, copy.deepcopy(model).to("npu")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_seed_gives_the_cpus_tokens(strategy):
    assert_the_same_tokens(*models(), PROMPTS, strategy, 10)


def test_so_it_does_with_a_compiled_model():
    on_cpu, on_npu = models()
    on_npu.forward = torch.compile(on_npu.forward)
    assert_the_same_tokens(on_cpu, on_npu, PROMPTS, "sampling", 6)
