# SPDX-License-Identifier: MIT
"""Asks a small Llama a question, with the model on the NPU."""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("question")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="name or folder")
parser.add_argument("--compile", action="store_true", help="run each token as one job")
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32).to("npu")
if arguments.compile:
    model.forward = torch.compile(model.forward, backend="npu")

messages = [{"role": "user", "content": arguments.question}]
prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
tokens = model.generate(**prompt.to("npu"), max_new_tokens=64, do_sample=False)
print(tokenizer.decode(tokens[0, prompt.input_ids.shape[1] :], skip_special_tokens=True))

jobs, fallbacks = torch.npu.counters().jobs, sum(torch.npu.fallbacks().values())
print(f"ran on {torch.npu.get_device_name()}: {jobs} jobs, {fallbacks} fallbacks")
