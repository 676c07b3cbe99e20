# SPDX-License-Identifier: MIT
"""What goes wrong ends in an error that llama.cpp reports, and in no wrong text."""

import subprocess

import pytest
from llama_programs import ON_CPU, ON_NPU, STRICT, completion, run, work_in


@pytest.mark.parametrize(
    ("mebibytes", "options", "report"),
    [
        (2, (), "unable to allocate NPU0 buffer"),
        (16, ("-c", 65536), "failed to allocate buffer for kv cache"),
    ],
    ids=["weights", "cache"],
)
def test_a_model_too_large_for_the_device(seeded, mebibytes, options, report):
    env = {**ON_NPU, "GGML_NPU_MEMORY": str(mebibytes)}
    result = run(*completion(seeded, 4, *options), env=env, status=1)
    assert report in result.stderr
    assert "MiB free; offload fewer layers (-ngl)" in result.stderr
    assert result.stdout == ""


def test_a_prompt_longer_than_the_context(stories):
    result = run(*completion(stories, 4, "-c", 256, "-p", "x " * 400), env=STRICT, status=1)
    assert "prompt is too long" in result.stderr
    assert result.stdout == ""


def test_a_context_that_fills_up(stories):
    command = completion(stories, 400, "-c", 256, "-fa", "off", "-ctk", "f32", "-ctv", "f32")
    result = run(*command, env=STRICT)
    assert "context full" in result.stderr
    assert result.stdout == run(*command, env=ON_CPU).stdout


@pytest.mark.parametrize("fault", ["dma-error", "unknown-status", "surprise-removal"])
def test_an_injected_fault(stories, fault):
    env = {**STRICT, "NPU_SIM": f"threads=1,fault={fault}@10"}
    result = run(*completion(stories, 20), env=env, status=1)
    assert "ggml-npu: cannot run the graph: " in result.stderr
    assert "failed to eval" in result.stderr
    assert result.stdout.strip() == run(*completion(stories, 9), env=ON_CPU).stdout.strip()


def test_weights_that_the_device_lacks_stay_on_the_cpu_unless_that_is_forbidden(seeded, tmp_path):
    model = tmp_path / "IQ3_S.gguf"
    run("llama-quantize", seeded, model, "IQ3_S", 1, env=ON_CPU)
    log = run(*completion(model, 4), env=ON_NPU).stderr
    assert "MUL_MAT is left to another backend: it has iq3_s weights" in log
    assert work_in(log).jobs > 4
    log = run(*completion(model, 4), env=STRICT, status=1).stderr
    assert "is unsupported: it has iq3_s weights" in log


@pytest.mark.parametrize(
    ("setting", "report"),
    [({"NPU_SIM": "sram=1"}, "sram"), ({"GGML_NPU_MEMORY": "2G"}, "not a number of MiB")],
)
def test_a_device_that_cannot_be_opened(setting, report):
    result = run("test-backend-ops", "-b", "NPU0", env={**ON_NPU, **setting}, status=1)
    assert "ggml-npu: cannot open the NPU: " in result.stderr
    assert report in result.stderr


@pytest.mark.parametrize(("function", "value"), [("version", "1.0.1"), ("commit", "adb55e5")])
def test_another_revision_is_refused(function, value, tmp_path):
    source = f'const char* ggml_{function}(void) {{ return "{value}"; }}'
    other = tmp_path / "other.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", other], input=source.encode(), check=True
    )
    env = {**ON_NPU, "LD_PRELOAD": str(other)}
    result = run("test-backend-ops", "-b", "NPU0", env=env, status=1)
    assert "this backend is for ggml 1.0.0 at commit f5e6915c2" in result.stderr
    assert "run `npu-ggml-backend SOURCE`" in result.stderr
    assert value in result.stderr
    assert "no device named 'NPU0'" in result.stderr
