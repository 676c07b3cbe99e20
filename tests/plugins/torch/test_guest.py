# SPDX-License-Identifier: MIT
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import llamas
import numpy as np
import snake
import snake_steps
from places import corpus


def in_guest(script, *arguments, devices=(), folder=None):
    """What a script of this folder prints, which is JSON."""
    vm = [Path(os.environ["NPU_BUILD"]) / "bin/npu-vm", "--memory", "4G", "--timeout", "1500"]
    # On a busy host, a second emulated CPU only makes the first one spin.
    vm += ["--qemu-arg", "-smp", "--qemu-arg", "1", *devices, "--"]
    command = [*vm, sys.executable, Path(__file__).with_name(script), *arguments]
    return json.loads(subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL))


def test_a_small_network_and_a_custom_operator_run_through_the_kernel_driver(tmp_path):
    snake_steps.prepare(tmp_path, snake.kernel(), snake.sample(), snake.ALPHA, snake.EPSILON)
    report = in_guest("small_in_guest.py", devices=snake.GUEST_DEVICES, folder=tmp_path)
    assert report["snake's jobs"] == [3, 3]
    for name in ("smallest", "default"):
        snake.assert_is_the_case(np.load(tmp_path / f"{name}.npy"), snake.sample())
    assert report["error"] <= 1e-4
    assert report["device"] == "/dev/accel/accel0"
    assert report["kernel's jobs"] == report["jobs"] > 0


def test_stories260k_generates_the_hosts_tokens_through_the_kernel_driver():
    prompt = [[1, 403, 407, 261, 378]]
    checkpoint = corpus(llamas.STORIES)
    expected = llamas.generate(llamas.stories(checkpoint), prompt)
    tokens, device, jobs, usage = in_guest("in_guest.py", checkpoint, json.dumps(prompt))
    assert tokens == expected
    assert device == "/dev/accel/accel0"
    assert jobs > 100 * llamas.TOKENS
    assert int(re.search(r"npu-jobs:\s*(\d+)", usage)[1]) == jobs
