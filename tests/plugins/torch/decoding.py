# SPDX-License-Identifier: MIT
"""The ways in which Transformers' generate() chooses tokens, other than greedily."""

import torch

SAMPLING = {"do_sample": True, "temperature": 0.8, "top_k": 50, "top_p": 0.9}
STRATEGIES = {
    "sampling": SAMPLING | {"repetition_penalty": 1.2},
    "wide_sampling": {"do_sample": True, "top_k": 0, "min_p": 0.02, "typical_p": 0.9},
    "beams": {"num_beams": 3, "num_return_sequences": 2, "no_repeat_ngram_size": 2},
    "beam_sampling": SAMPLING | {"num_beams": 3, "repetition_penalty": 2.0},
}


def assert_the_same_tokens(on_cpu, on_npu, prompts, strategy, tokens):
    """The prompts are padded on the left with the model's last token."""

    def generate(model):
        ids, padding = torch.tensor(prompts, device=model.device), model.config.eos_token_id
        options = {"attention_mask": (ids != padding).long(), "pad_token_id": padding}
        options |= {"max_new_tokens": tokens, "min_new_tokens": tokens}
        torch.manual_seed(3)
        return model.generate(ids, **options, **STRATEGIES[strategy])[:, -tokens:].tolist()

    expected = generate(on_cpu)
    assert len(set(expected[0])) > tokens // 3
    before = torch.npu.counters().macs
    with torch.npu.strict():
        assert generate(on_npu) == expected
    assert torch.npu.counters().macs - before > tokens * on_cpu.lm_head.weight.numel()
