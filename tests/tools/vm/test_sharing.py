# SPDX-License-Identifier: MIT
"""How a user learns that the guest needs more, and gives it."""

import subprocess
import tempfile
from pathlib import Path

import pytest
from vm_support import CACHE, NPU_VM, PATIENCE, bare_environment, facts_of, make_files, run_in_vm


@pytest.fixture
def home(tmp_path):
    files = ("named", "notes", ".profile", "my data/model", "project/file")
    make_files(tmp_path / "home", {name: name for name in files})
    return (tmp_path / "home").resolve()


def test_starting_in_the_home_folder_shares_only_the_named_files(home):
    script = 'ls -A; cat "$0"; touch made; cat notes'
    command = [NPU_VM, "--timeout", str(PATIENCE), "--", "sh", "-c", script, "named"]
    result = subprocess.run(
        command, cwd=home, env=bare_environment(home), input="", capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (1, "named\nnamed")
    assert not (home / "made").exists()
    assert f"{home} is not shared just because the command starts there" in result.stderr
    assert f"`--ro {home}/notes` shows it" in result.stderr
    assert "given with --rw DIR" in result.stderr


def test_a_failure_names_the_hidden_folder_that_it_was_about(home):
    script = f"test -e ~/notes || test -e ~/.profile || cat '{home}/my data/model'"
    result = run_in_vm(script, cwd="/", env=bare_environment(home))
    hints = [line for line in result.stderr.splitlines() if "hidden" in line]
    folder = home / "my data"
    assert hints == [f"npu-vm: {folder} is hidden from the guest; `--ro '{folder}'` shows it"]


def test_three_options_give_the_guest_all_that_the_caller_has(home):
    script = """
        echo "file=$(cat ~/notes)"
        echo "variable=$API_TOKEN"
        echo "qmp=$(npu-vm-ctl qmp '{"execute": "query-status"}')"
    """
    env = bare_environment(home) | {"API_TOKEN": "token"}
    options = ("--ro", "/", "--env-all", "--allow-qmp")
    facts = facts_of(script, *options, cwd=home / "project", env=env)
    assert (facts["file"], facts["variable"]) == ("notes", "token")
    assert '"status": "running"' in facts["qmp"]


def test_the_hosts_files_in_scratch_folders_can_be_read_and_not_replaced(home):
    with (
        tempfile.NamedTemporaryFile(dir="/tmp") as named,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as given,
    ):
        Path(named.name).write_text("named ")
        Path(given.name).write_text("given")
        script = f'cat "$0" {given.name}; echo guest > "$0"'
        options = ["--timeout", str(PATIENCE), "--ro", "/dev/shm"]
        result = subprocess.run(
            [NPU_VM, *options, "--", "sh", "-c", script, named.name],
            cwd=home / "project",
            input="",
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stdout) == (2, "named given")
        assert "Read-only file system" in result.stderr
        assert Path(named.name).read_text() == "named "


def test_a_script_runs_in_a_virtual_environment_with_the_modules_beside_it(home):
    subprocess.run(
        [CACHE / "python/bin/python", "-m", "venv", "--without-pip", home / "venv"], check=True
    )
    (site,) = home.glob("venv/lib/python*/site-packages")
    make_files(site, {"installed.py": "WORD = 'installed'"})
    main = "import installed\nfrom beside import WORD\nprint(installed.WORD, WORD)"
    make_files(home / "scripts", {"main.py": main, "beside.py": "WORD = 'beside'"})
    command = [NPU_VM, "--timeout", str(PATIENCE), "--", "../venv/bin/python", "../scripts/main.py"]
    printed = subprocess.check_output(
        command, cwd=home / "project", env=bare_environment(home), input="", text=True
    )
    assert printed == "installed beside\n"
