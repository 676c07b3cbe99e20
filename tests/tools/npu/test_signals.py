# SPDX-License-Identifier: MIT
"""A signal ends the command at once, and leaves each file as it was."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import NPU, PATIENCE, execute, write_model


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "signal.so"
    source = Path(__file__).with_name("signal_on_write.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "NPU_CACHE": "off", "ASAN_OPTIONS": sanitizer}


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("command", "flag", "number", "unnamed"),
    [
        ("compile", "-o", signal.SIGINT, True),
        ("compile", "-o", signal.SIGKILL, True),
        ("compile", "-o", signal.SIGINT, False),
        ("compile", "-o", signal.SIGUSR1, False),
        ("run", "-o", signal.SIGTERM, False),
        ("profile", "--html", signal.SIGHUP, False),
    ],
)
def test_a_signal_during_a_write_leaves_only_the_old_file(
    tmp_path, preload, command, flag, number, unnamed
):
    if unnamed and not has_unnamed_files(tmp_path):
        pytest.skip("the temporary folder's file system has no O_TMPFILE")
    model = write_model(tmp_path / "m.tflite", np.uint8, (1, 64))
    old = tmp_path / "output_0.npy"
    old.write_text("old")
    variables = preload | {"TEST_SIGNAL": str(int(number))}
    if not unnamed:
        variables["TEST_NO_TMPFILE"] = "1"
    result = execute(NPU, command, model, flag, tmp_path if command == "run" else old, **variables)
    assert result.returncode == -number, result.stderr
    assert (sorted(tmp_path.iterdir()), old.read_text()) == ([model, old], "old")


def test_ctrl_c_ends_a_job_that_would_never_finish(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.uint8, (1, 64))
    environment = os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": "fault=stuck-job@1"}
    with subprocess.Popen([NPU, "run", model], stderr=subprocess.PIPE, env=environment) as process:
        assert b"random" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
