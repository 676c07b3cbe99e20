# SPDX-License-Identifier: MIT
"""What the tests of npu-vm share."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ["NPU_BUILD"])
CACHE = Path(os.environ["NPU_SETUP_CACHE"])
NPU_VM = BUILD / "bin/npu-vm"
PATIENCE = 900
FAULTY_SOURCE = Path(__file__).with_name("faulty_driver.c")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def make_files(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def bare_environment(home):
    """Without NPU_VM_RO, by which CTest shows its guests more than a user's see."""
    return {"HOME": str(home), "PATH": os.defpath, "NPU_VM_ACCEL": os.getenv("NPU_VM_ACCEL", "")}


def vm_command(script, *options):
    return [NPU_VM, "--timeout", str(PATIENCE), *options, "--", "sh", "-ec", script]


def run_in_vm(script, *options, **settings):
    """Run a shell script in a guest. The result has text unless told otherwise."""
    settings = {"text": True, "input": ""} | settings
    return subprocess.run(vm_command(script, *options), capture_output=True, **settings)


def output_of(script, *options, **settings):
    result = run_in_vm(script, *options, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def facts_of(script, *options, **settings):
    """What a script prints as NAME=VALUE lines, so that one boot serves many tests."""
    lines = output_of(script, *options, **settings).splitlines()
    return dict(line.split("=", 1) for line in lines)


def build_faulty_driver(kernel, folder):
    # Kbuild refuses a path with a space, which `folder` may have.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        stage = Path(name)
        (stage / "npu.c").symlink_to(FAULTY_SOURCE)
        (stage / "Kbuild").write_text("obj-m := npu.o\n")
        make = ["make", "-C", kernel.resolve(), f"M={stage}", "CONFIG_DEBUG_INFO_BTF_MODULES="]
        subprocess.run([*make, "modules"], check=True)
        (folder / "npu.ko").write_bytes((stage / "npu.ko").read_bytes())
    return folder / "npu.ko"


def faulty_line(comment):
    """How npu-vm should name the line of the faulty driver that has this comment."""
    lines = FAULTY_SOURCE.read_text().splitlines()
    return f"npu.c:{next(n for n, line in enumerate(lines, 1) if comment in line)}\n"


def misbehave(how):
    return f"echo {how} > /sys/module/npu/parameters/misbehave"
