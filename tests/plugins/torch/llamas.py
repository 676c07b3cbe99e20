# SPDX-License-Identifier: MIT
"""Llamas as Transformers has them, and greedy decoding."""

import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM

TOKENS = 32
STORIES = "llm/stories260K.bin"  # in the corpus


def seeded():
    config = LlamaConfig(
        vocab_size=512,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=4,
        initializer_range=0.3,
        pad_token_id=0,
    )
    return LlamaForCausalLM(config).eval()


def stories(checkpoint):
    """From llama2.c's format: seven sizes, then each kind of weight for all the layers."""
    width, inner, layers, heads, groups, words, length = map(
        int, np.fromfile(checkpoint, np.int32, 7)
    )
    config = LlamaConfig(
        vocab_size=words,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=groups,
        max_position_embeddings=length,
        rms_norm_eps=1e-5,
        tie_word_embeddings=True,
    )
    model = LlamaForCausalLM(config).eval()
    kinds = """input_layernorm self_attn.q_proj self_attn.k_proj self_attn.v_proj self_attn.o_proj
        post_attention_layernorm mlp.gate_proj mlp.down_proj mlp.up_proj"""
    names = [f"layers.{i}.{kind}" for kind in kinds.split() for i in range(layers)]
    rest = torch.from_numpy(np.fromfile(checkpoint, np.float32, offset=28))
    for name in ["embed_tokens", *names, "norm"]:
        weight = model.model.get_submodule(name).weight.data
        values, rest = rest[: weight.numel()], rest[weight.numel() :]
        if name.endswith(("q_proj", "k_proj")):
            # llama2.c rotates neighbours, and Transformers the two halves of a head.
            values = values.view(-1, width // heads // 2, 2, width).transpose(1, 2)
        weight.copy_(values.reshape(weight.shape))
    return model


def generate(model, prompts, tokens=TOKENS, **options):
    ids = torch.tensor(prompts, device=model.device)
    return model.generate(
        ids,
        attention_mask=(ids != 0).long(),
        max_new_tokens=tokens,
        min_new_tokens=tokens,
        do_sample=False,
        **options,
    )[:, -tokens:].tolist()


def assert_the_device_generates_as_the_cpu_does(model, prompts, **options):
    expected = generate(model, prompts, **options)
    assert len(set(expected[0])) > 8
    model.to("npu")
    before = torch.npu.counters()
    with torch.npu.strict():
        assert generate(model, prompts, **options) == expected
    weights = sum(m.weight.numel() for m in model.modules() if isinstance(m, torch.nn.Linear))
    assert torch.npu.counters().macs - before.macs > TOKENS * weights
    return expected
