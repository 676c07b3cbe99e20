# SPDX-License-Identifier: MIT
"""Unmodified Transformers. Strict mode is on, so nothing at all runs on the CPU."""

import inspect

import llamas
import pytest
import torch
from places import corpus

PROMPT = [[1, 403, 407, 261, 378]]


def test_stories260k_generates_the_cpus_tokens():
    llamas.assert_the_device_generates_as_the_cpu_does(
        llamas.stories(corpus(llamas.STORIES)), PROMPT
    )


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_padded_batch_generates_the_cpus_tokens(attention):
    model = llamas.seeded()
    model.set_attn_implementation(attention)
    llamas.assert_the_device_generates_as_the_cpu_does(model, [[1, 9, 44, 7], [0, 0, 1, 80]])


def test_a_static_cache_generates_the_cpus_tokens():
    llamas.assert_the_device_generates_as_the_cpu_does(
        llamas.seeded(), PROMPT, cache_implementation="static"
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 1e-2), (torch.bfloat16, 8e-2)])
def test_half_precision_is_close_to_fp32(dtype, tolerance):
    model, ids = llamas.stories(corpus(llamas.STORIES)), torch.tensor(PROMPT)
    expected = model(ids).logits
    logits = model.to("npu", dtype)(ids.to("npu")).logits
    assert logits.dtype == dtype
    assert (logits.cpu() - expected).abs().max() < tolerance * expected.abs().max()


def test_a_second_generation_compiles_nothing():
    model = llamas.seeded().to("npu")
    llamas.generate(model, PROMPT, 8)
    before = torch.npu.programs_compiled()
    llamas.generate(model, [[1, 2, 3, 4, 5]], 8)
    assert torch.npu.programs_compiled() == before


def test_compiled_decoding_is_one_job_a_token_and_one_program_a_bucket():
    model = llamas.seeded()
    expected = llamas.generate(model, PROMPT, 40)
    compiled, steps = torch.compile(model.to("npu").forward, backend="npu"), []

    def forward(**inputs):
        jobs, programs = torch.npu.counters().jobs, torch.npu.programs_compiled()
        result = compiled(**inputs)
        steps.append((torch.npu.counters().jobs - jobs, torch.npu.programs_compiled() - programs))
        return result

    forward.__signature__ = inspect.signature(model.forward)
    model.forward = forward
    assert llamas.generate(model, PROMPT, 40) == expected
    assert [jobs for jobs, _ in steps] == [1] * 40
    # Dynamo sees the prompt, then one length, and then leaves the length open.
    cached = [step + 4 for step, (_, programs) in enumerate(steps) if programs][2:]
    assert cached[0] == 6
    assert len(cached) <= 7
    assert all({length - 1, length} & {8, 16, 32} for length in cached[1:])


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_compiled_decoding_of_a_padded_batch(cache):
    model, prompts = llamas.seeded(), [[1, 9, 44, 7], [0, 0, 1, 80]]
    expected = llamas.generate(model, prompts, 16)
    torch.compiler.reset()
    model.forward = torch.compile(model.to("npu").forward, backend="npu")
    with torch.inference_mode():
        assert llamas.generate(model, prompts, 16, cache_implementation=cache) == expected
