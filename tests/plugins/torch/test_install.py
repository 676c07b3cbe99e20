# SPDX-License-Identifier: MIT
"""Our wheel in a new virtual environment. Its torch is the cache's, to save installing another."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ["NPU_SETUP_CACHE"])

USE = """
import sys, torch
model, x = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.GELU()), torch.ones(2, 4)
expected = model(x)
model.to("npu")
for run in (model, torch.compile(model, backend="npu")):
    torch.testing.assert_close(run(x.to("npu")).cpu(), expected)
assert torch.npu.counters().jobs == 3
assert sys.modules["npu_stack"].__file__.startswith(sys.prefix)
print(torch.__version__)
"""


def call(folder, *command):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(folder, *parts):
    """The environment's Python."""
    python = folder / "env/bin/python"
    (wheel,) = (Path(os.environ["NPU_BUILD"]) / "wheel").glob("*.whl")
    call(folder, sys.executable, "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", python]
    call(folder, *pip, "install", "--no-deps", "--no-index", wheel)
    (packages,) = folder.glob("env/lib/*/site-packages")
    for part in parts:
        for entry in (CACHE / part).glob("lib/*/site-packages/*"):
            if not (packages / entry.name).exists():
                (packages / entry.name).symlink_to(entry)
    return python


def test_installing_the_wheel_is_all_it_takes(tmp_path):
    done = call(tmp_path, install(tmp_path, "python-torch"), "-c", USE)
    assert "not available" not in done.stderr


def test_with_another_torch_the_warnings_command_builds_the_device(tmp_path, monkeypatch):
    parts = ["python-torch-older", "python-torch"]
    python = install(tmp_path, *parts)
    # torch looks for these beside its real folder, and most are beside the other's.
    cuda = [path for part in parts for path in (CACHE / part).glob("lib/*/*/nvidia/*/lib")]
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(map(str, cuda)))
    warning = call(tmp_path, python, "-c", "import torch").stderr
    assert "has not been built for torch 2.14" in warning
    (command,) = {line.strip() for line in warning.splitlines() if " -m " in line}
    assert "Warning" not in call(tmp_path, *shlex.split(command)).stderr
    assert call(tmp_path, python, "-c", USE).stdout.startswith("2.14")
