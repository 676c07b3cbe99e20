# SPDX-License-Identifier: MIT
"""One binary under an old runtime and the current one, through the kernel driver."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import snake
from delegation import old_python
from harness import BIN, TEFLON
from places import CHECKOUT
from public_models import MOBILENET_V1, model_path
from snake_model import snake_model

EXAMPLE = CHECKOUT / "examples/python/litert_classify.py"
JOBS = "cat /sys/class/accel/accel0/device/jobs_completed"


def in_guest(command, folder, *options):
    """The command's output, and the kernel's count of jobs after it."""
    script = f"{shlex.join(map(str, command))} && {JOBS}"
    done = subprocess.run(
        [BIN / "npu-vm", *options, "--timeout", "900", "--", "sh", "-c", script],
        cwd=folder,
        env=os.environ | {"LD_LIBRARY_PATH": str(BIN.parent / "lib"), "NPU_STRICT": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    *lines, jobs = done.stdout.splitlines()
    return lines, int(jobs)


def test_teflons_script_runs_unmodified_under_tflite_runtime(tmp_path):
    command = [
        *(old_python(), TEFLON / "classification.py", "-i", os.environ["NPU_DEMO_PICTURE"]),
        *("-m", model_path(MOBILENET_V1), "-l", TEFLON / "labels_mobilenet_quant_v1_224.txt"),
        *("-e", "libnpu-litert.so"),
    ]
    lines, jobs = in_guest(command, tmp_path)
    assert re.fullmatch(r"0\.\d+: military uniform", lines[1])
    assert jobs == 5


def test_our_example_and_a_custom_operator_run_under_the_current_litert(tmp_path):
    (tmp_path / "snake.tflite").write_bytes(snake_model())
    snake.kernel().save(tmp_path / "snake.elf")
    np.save(tmp_path / "x.npy", snake.sample())
    custom = Path(__file__).with_name("snake_in_guest.py")
    both = ["sh", "-c", '"$0" "$1" && "$0" "$2"', sys.executable, EXAMPLE, custom]
    shown = ["--ro", EXAMPLE.parent, "--ro", custom]
    lines, jobs = in_guest(both, tmp_path, *snake.GUEST_DEVICES, *shown)
    assert lines[0].endswith("military uniform")
    assert jobs == 2
    for number in range(2):
        snake.assert_is_the_case(np.load(tmp_path / f"y{number}.npy"), snake.sample())
