# SPDX-License-Identifier: MIT
"""The tutorial on kernels, with a free port in place of the page's."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pages import CHECKOUT, blocks

PAGE = "docs/guides/kernels.md"
PORT = "1234"
*STEPS, HELD, GDB = blocks(PAGE, "sh")
*VERDICTS, PRINTED = blocks(PAGE, "")


def settings(home, folder):
    path = [Path(sys.executable).parent, Path(os.environ["NPU_BUILD"]) / "bin", os.environ["PATH"]]
    variables = {"HOME": str(home), "PATH": ":".join(map(str, path)), "NPU_SIM": ""}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return {"cwd": folder, "env": os.environ | variables, "text": True, **streams}


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The home folder, and what the steps before gdb printed."""
    home = tmp_path_factory.mktemp("home")
    result = subprocess.run(["bash", "-ec", "".join(STEPS)], **settings(home, CHECKOUT))
    assert result.returncode == 0, result.stdout
    return home, result.stdout


def test_the_page_shows_the_examples_own_code():
    sources = [path.read_text() for path in (CHECKOUT / "examples/kernels/tutorial").glob("*.c")]
    for shown in blocks(PAGE, "c"):
        assert any(shown in source for source in sources), shown


def test_each_step_is_right_and_takes_fewer_cycles(followed):
    """The page's figures are of one clang, and another's code may differ a little."""
    _, printed = followed
    pattern = r"right, in (\d+) modelled cycles"
    cycles = [int(each) for each in re.findall(pattern, printed)]
    assert len(cycles) == 4
    assert cycles == sorted(set(cycles), reverse=True)
    shown = [int(each) for each in re.findall(pattern, "".join(VERDICTS))]
    assert cycles == pytest.approx(shown, rel=0.25)
    assert re.search(r"% +scalar\.c:(10|11)\n", printed)
    assert VERDICTS[-1].strip() in printed


def test_gdb_shows_the_bug(followed):
    home, _ = followed
    inside = settings(home, home / "npu-tutorial")
    with subprocess.Popen(["env", *shlex.split(HELD.replace(PORT, "0"))], **inside) as host:
        try:
            first = next(line for line in host.stdout if "waiting for gdb" in line)
            commands = home / "commands.gdb"
            commands.write_text(
                "".join(blocks(PAGE, "gdb")).replace(PORT, first.split(":")[-1].strip())
            )
            words = [*shlex.split(GDB), "-nx", "-batch", "-x", commands]
            session = subprocess.run(words, timeout=600, **inside)
            assert session.returncode == 0, session.stdout
            assert "WRONG" in host.stdout.read()
        finally:
            host.kill()
    assert "sum += x[row * n + i]" in session.stdout
    assert PRINTED in session.stdout
