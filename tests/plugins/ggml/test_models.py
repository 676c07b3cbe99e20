# SPDX-License-Identifier: MIT
"""Small Llamas through llama.cpp's programs, against its CPU backend."""

import pytest
from llama_programs import (
    BUILD,
    ON_CPU,
    ON_NPU,
    STRICT,
    assert_same_perplexity,
    assert_whole_model_on_device,
    completion,
    run,
    work_in,
)

F32_CACHE = ("-ctk", "f32", "-ctv", "f32")


def test_the_device_is_listed():
    listed = run("llama-completion", "--list-devices", env=ON_NPU).stdout
    assert "NPU0: npu-stack on sim" in listed


def test_each_token_is_one_job_of_a_program_that_is_reused(stories):
    command = completion(stories, 50)
    result = run(*command, env=STRICT)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert "there was a little girl named Lily" in result.stdout
    assert_whole_model_on_device(result.stderr)
    work = work_in(result.stderr)
    assert (work.jobs, work.programs) == (50, 2)  # one for the prompt, and one for a token


@pytest.mark.parametrize(
    ("options", "env"),
    [
        (("-fa", "off"), STRICT),
        (("-ngl", 3), STRICT),
        (("--no-kv-offload",), ON_NPU),
        (("-ub", 2), STRICT),
        (("-ctk", "bf16", "-ctv", "bf16"), STRICT),
        ((), {**STRICT, "NPU_SIM": "threads=2,sram=64K"}),
    ],
    ids=["unfused attention", "some layers", "cache on the CPU", "batches", "bf16", "least SRAM"],
)
def test_other_settings_give_the_same_tokens(stories, options, env):
    command = completion(stories, 24, *options)
    result = run(*command, env=env)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert work_in(result.stderr).jobs >= 24


def test_a_full_context_is_shifted_in_place(stories):
    command = completion(stories, 280, "-c", 256, "--context-shift", "-fa", "off", *F32_CACHE)
    result = run(*command, env=STRICT)
    assert result.stdout == run(*command, env=ON_CPU).stdout
    assert work_in(result.stderr).jobs == 280 + 1


@pytest.mark.parametrize("sequences", [1, 2])
def test_long_prompts_give_the_same_perplexity(stories, sequences):
    assert_same_perplexity(stories, "-c", 256, "-b", 256 * sequences, "--chunks", 2)


@pytest.mark.parametrize("kind", ["F16", "BF16", "Q8_0", "Q4_0", "Q4_K_M", "Q5_K_M"])
def test_each_kind_of_file_runs_wholly_on_the_device(seeded, kind, tmp_path):
    model = tmp_path / f"{kind}.gguf"
    run("llama-quantize", seeded, model, kind, 1, env=ON_CPU)
    assert_same_perplexity(model, "-c", 128, "-b", 128, "--chunks", 1)


def test_the_guest_gives_the_greedy_tokens_of_the_cpu(stories):
    program, *options = completion(stories, 100)
    script = '"$@" && echo "jobs: $(cat /sys/class/accel/accel0/device/jobs_completed)" >&2'
    result = run(
        "npu-vm", "--", "sh", "-c", script, "sh", BUILD / "bin" / program, *options, env=STRICT
    )
    assert result.stdout == run(program, *options, env=ON_CPU).stdout
    assert_whole_model_on_device(result.stderr)
    assert work_in(result.stderr).device == "/dev/accel/accel0"
    assert "jobs: 100\n" in result.stderr
