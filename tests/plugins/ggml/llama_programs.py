# SPDX-License-Identifier: MIT
"""Runs llama.cpp's own programs, with the NPU's backend or without."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from places import CHECKOUT

BUILD = Path(os.environ["NPU_BUILD"])
CACHE = Path(os.environ["NPU_SETUP_CACHE"])
BACKEND = BUILD / "lib/libggml-npu.so"

# Tests share the machine, so no thread may spin while it waits for another.
ON_CPU = {"OMP_WAIT_POLICY": "passive"}
ON_NPU = {**ON_CPU, "GGML_BACKEND_PATH": str(BACKEND), "NPU_DEVICE": "sim", "NPU_SIM": "threads=1"}
STRICT = {**ON_NPU, "NPU_STRICT": "1"}


def run(program, *arguments, env, status=0):
    result = subprocess.run(
        [BUILD / "bin" / program, *map(str, arguments)],
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert status in (None, result.returncode), result.stdout[-4000:] + result.stderr[-4000:]
    return result


def model_options(model):
    """A later option overrides one of these."""
    return ["-m", model, "-ngl", 99, "-t", 1, "--fit", "off", "--no-warmup", "-v"]


def completion(model, tokens, *options):
    greedy = ["-no-cnv", "--temp", 0, "--ignore-eos", "-n", tokens, "-p", "Once upon a time"]
    return ["llama-completion", *model_options(model), *greedy, *options]


@dataclass
class Work:
    """The backend's own account of what the device did."""

    device: str
    jobs: int
    programs: int
    macs: int


def work_in(log):
    found = re.search(r"npu-stack on (\S+) ran (\d+) jobs from (\d+) programs: (\d+) MACs", log)
    assert found, log[-4000:]
    return Work(found[1], *map(int, found.groups()[1:]))


def assert_whole_model_on_device(log):
    """llama.cpp itself looks the tokens up on the CPU, which is the first of the two splits."""
    offloaded, layers = re.search(r"offloaded (\d+)/(\d+) layers", log).groups()
    assert offloaded == layers
    assert re.search(r"NPU0 KV buffer size", log)
    assert set(re.findall(r"splits = ([^,]*), input", log)) <= {"2", "2 / 2"}
    assert "splits = 2" in log


def assert_same_perplexity(model, *options):
    """Within 1% of the CPU backend's, which is returned."""
    text = CHECKOUT / "LICENSES/GPL-2.0"
    command = ["llama-perplexity", *model_options(model), "-f", text, *options]
    on_cpu, on_npu = (run(*command, env=env).stderr for env in (ON_CPU, STRICT))
    expected, got = (float(re.search(r"PPL = ([\d.]+)", log)[1]) for log in (on_cpu, on_npu))
    print(f"{model.name}: perplexity {expected} on the CPU, and {got} on the NPU")
    assert abs(got / expected - 1) <= 0.01
    assert_whole_model_on_device(on_npu)
    assert work_in(on_npu).macs > 0
    return expected
