# SPDX-License-Identifier: MIT
"""The walk through the firmware, with a free port in place of the page's."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from pages import CHECKOUT, blocks

PAGE = "docs/guides/debugging-firmware.md"
PORT = "1234"
STOPS = ["submit", "begin_turn", "run_front_job", "handle_job_stopped", "finish_front_job"]


@pytest.mark.parametrize("where", ["process", "guest"])
def test_the_commands_print_what_the_page_shows(where, tmp_path):
    if Path(os.environ["NPU_BUILD"]).resolve() != CHECKOUT / "build":
        pytest.skip("the manual's commands are for build/")
    in_process, gdb, in_guest = blocks(PAGE, "sh")
    script = (in_process if where == "process" else in_guest).replace(PORT, "0")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    settings = {"cwd": CHECKOUT, "text": True, **streams}
    with subprocess.Popen(["bash", "-ec", script], start_new_session=True, **settings) as host:
        try:
            first = next(line for line in host.stdout if "waiting for gdb" in line)
            port = re.search(r"target remote 127\.0\.0\.1:(\d+)$", first)[1]
            commands = tmp_path / "commands.gdb"
            commands.write_text("".join(blocks(PAGE, "gdb")).replace(PORT, port))
            words = [*shlex.split(gdb), "-nx", "-batch", "-x", commands]
            session = subprocess.run(words, timeout=600, **settings)
            assert session.returncode == 0, session.stdout
            assert "ran on " in host.stdout.read()
            assert host.wait() == 0
        finally:
            if host.poll() is None:
                os.killpg(host.pid, signal.SIGKILL)

    assert re.findall(r"hit Temporary breakpoint .*?::(\w+) \(", session.stdout) == STOPS
    for shown in [*blocks(PAGE, ""), "exited normally"]:
        assert shown in session.stdout
