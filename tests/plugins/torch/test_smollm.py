# SPDX-License-Identifier: MIT
import os
import subprocess
import sys
from pathlib import Path

import llamas
import torch
from places import CHECKOUT
from transformers import AutoModelForCausalLM, AutoTokenizer

FOLDER = Path(os.environ["NPU_SETUP_CACHE"]) / "smollm2"


def test_smollm2_generates_the_cpus_tokens():
    model = AutoModelForCausalLM.from_pretrained(FOLDER, dtype=torch.float32)
    prompt = AutoTokenizer.from_pretrained(FOLDER)("The history of the bicycle begins").input_ids
    llamas.assert_the_device_generates_as_the_cpu_does(model, [prompt])


def test_the_example_answers_a_question():
    example = CHECKOUT / "examples/pytorch_chat.py"
    command = [sys.executable, example, "What is the capital of France?", "--model", FOLDER]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Paris" in output
    assert "0 fallbacks" in output
