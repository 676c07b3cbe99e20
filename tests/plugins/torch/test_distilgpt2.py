# SPDX-License-Identifier: MIT
"""Sampling and beam search with the real distilgpt2."""

import copy
import os
from pathlib import Path

import pytest
from decoding import STRATEGIES, assert_the_same_tokens
from transformers import AutoModelForCausalLM

FOLDER = Path(os.environ["NPU_SETUP_CACHE"]) / "distilgpt2"
PROMPTS = [[464, 2106, 286, 262, 17026], [50256, 7454, 2402, 257, 640]]


@pytest.fixture(scope="module")
def models():
    model = AutoModelForCausalLM.from_pretrained(FOLDER)
    return model, copy.deepcopy(model).to("npu")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_seed_gives_the_cpus_tokens(models, strategy):
    assert_the_same_tokens(*models, PROMPTS, strategy, 20)
