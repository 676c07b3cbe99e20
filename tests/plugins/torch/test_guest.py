# SPDX-License-Identifier: MIT
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import llamas
from places import corpus


def test_stories260k_generates_the_hosts_tokens_through_the_kernel_driver():
    prompt = [[1, 403, 407, 261, 378]]
    checkpoint = corpus(llamas.STORIES)
    expected = llamas.generate(llamas.stories(checkpoint), prompt)
    vm = [Path(os.environ["NPU_BUILD"]) / "bin/npu-vm", "--memory", "4G", "--timeout", "1500"]
    # On a busy host, a second emulated CPU only makes the first one spin.
    vm += ["--qemu-arg", "-smp", "--qemu-arg", "1", "--"]
    command = [
        sys.executable,
        Path(__file__).with_name("in_guest.py"),
        checkpoint,
        json.dumps(prompt),
    ]
    done = subprocess.run([*vm, *command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert done.returncode == 0
    tokens, device, jobs, usage = json.loads(done.stdout)
    assert tokens == expected
    assert device == "/dev/accel/accel0"
    assert jobs > 100 * llamas.TOKENS
    assert int(re.search(r"npu-jobs:\s*(\d+)", usage)[1]) == jobs
