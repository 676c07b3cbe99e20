# SPDX-License-Identifier: MIT
"""A command in the guest behaves as it would on the host."""

import fcntl
import os
import pty
import random
import select
import signal
import struct
import subprocess
import termios

import pytest
from places import CHECKOUT
from vm_support import NPU_VM, PATIENCE, facts_of, run_in_vm, vm_command, wait_until

ODD_VALUE = "two  words, 'quotes', $signs and ünïcödé"

SURVEY = r"""
writable() { if touch "$1/made" 2>/dev/null; then echo yes; else echo no; fi; }
echo "folder=$(pwd -P)"
echo "ids=$(id -u) $(id -g)"
echo "umask=$(umask)"
echo "odd=$ODD"
echo "device=$NPU_DEVICE"
echo "host-file=$(cat ../beside)"
echo "here=$(writable .)"
echo "extra=$(writable ../extra)"
echo "checkout=$(writable "$CHECKOUT")"
echo "appended=$(grep -c ' one=1 two$' /proc/cmdline)"
echo "networks=$(ls /sys/class/net)"
echo "nodes=$(find /dev/accel/* /dev/udmabuf /dev/dri/render* -writable | xargs)"
echo "drivers=$(readlink /sys/class/accel/*/device/driver | sed 's|.*/||' | xargs)"
echo "debugfs=$(grep -c ' debugfs ' /proc/mounts)"
echo "closed-pipe=$( (yes || echo $? >&3) 3>status | head -n1 >/dev/null; cat status)"
echo "ctl-usage=$(npu-vm-ctl dance 2>/dev/null || echo $?)"
echo "ctl-device=$(npu-vm-ctl inject stuck-job npu7 2>&1 || :)"
echo "ctl-fault=$(npu-vm-ctl inject gremlins 2>&1 || :)"
get='{"execute": "qom-get", "arguments": {"path": "npu1", "property": "sram"}}'
echo "qmp=$(npu-vm-ctl qmp "$get")"
sleep 1000 &
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    top = tmp_path_factory.mktemp("survey").resolve()
    for name in ("a folder, with spaces", "extra"):
        (top / name).mkdir()
    (top / "beside").write_text("from the host")
    return top / "a folder, with spaces"


@pytest.fixture(scope="module")
def survey(place):
    env = os.environ | {"ODD": ODD_VALUE, "NPU_DEVICE": "sim", "CHECKOUT": str(CHECKOUT)}
    options = ["--rw", "../extra", "--npu", "", "--npu", "sram=256K", "--console", "../console"]
    options += ["--ro", "../beside", "--env", "ODD", "--env", "CHECKOUT", "--allow-qmp"]
    options += ["--append", "one=1 two"]
    return facts_of(SURVEY, *options, cwd=place, env=env, umask=0o027)


def test_the_command_has_the_callers_folder_ids_and_environment(survey, place):
    assert survey["folder"] == str(place)
    assert survey["ids"] == f"{os.getuid()} {os.getgid()}"
    assert survey["umask"] == "0027"
    assert survey["odd"] == ODD_VALUE


def test_the_in_process_device_never_stands_in(survey):
    assert survey["device"] == "/dev/accel/accel0"


def test_the_hosts_files_are_read_only(survey):
    assert survey["host-file"] == "from the host"
    assert survey["checkout"] == "no"


def test_writes_to_the_current_folder_and_to_rw_reach_the_host(survey, place):
    assert survey["here"] == survey["extra"] == "yes"
    assert (place / "made").stat().st_uid == os.getuid()
    assert (place / "../extra/made").exists()


def test_append_ends_the_kernels_command_line(survey):
    assert survey["appended"] == "1"


def test_there_is_no_network(survey):
    assert survey["networks"] == "lo"


def test_each_npu_is_bound_and_has_its_own_settings(survey):
    assert survey["drivers"] == "npu npu"
    assert survey["qmp"] == '"256K"'


def test_the_caller_may_open_the_npus_udmabuf_and_vgem(survey):
    nodes = ["/dev/accel/accel0", "/dev/accel/accel1", "/dev/udmabuf", "/dev/dri/renderD128"]
    assert survey["nodes"].split() == nodes
    assert survey["debugfs"] == "1"


def test_signals_have_their_default_actions(survey):
    assert survey["closed-pipe"] == str(128 + signal.SIGPIPE)


def test_npu_vm_ctl_explains_its_refusals(survey):
    assert survey["ctl-usage"] == "2"
    assert survey["ctl-device"] == "npu-vm-ctl: there is no device npu7; there is npu0, npu1"
    assert "gremlins" in survey["ctl-fault"]


def test_console_gets_the_whole_kernel_log(survey, place):
    log = (place / "../console").read_text()
    assert "Linux version 6.12" in log
    assert "Initialized npu" in log


def test_streams_and_status_are_exact(tmp_path):
    data = random.Random(1).randbytes(3_000_000)
    result = run_in_vm("tee /dev/stderr; exit 42", input=data, text=False, cwd=tmp_path)
    assert result.returncode == 42
    assert result.stdout == data
    assert result.stderr == data


def test_a_missing_command_exits_127(tmp_path):
    command = [NPU_VM, "--", "no-such-program"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, input="")
    assert result.returncode == 127
    assert result.stderr == "npu-vm: cannot run no-such-program: No such file or directory\n"


def test_a_fatal_signal_is_named(tmp_path):
    result = run_in_vm("kill -SEGV $$", cwd=tmp_path)
    assert result.returncode == 128 + signal.SIGSEGV
    assert result.stderr == "npu-vm: the command was ended by signal 11 (Segmentation fault)\n"


def test_running_out_of_memory_is_named_with_its_remedy(tmp_path):
    script = "exec tail /dev/zero"
    result = run_in_vm(script, "--memory", "320M", cwd=tmp_path)
    assert result.returncode == 128 + signal.SIGKILL
    assert "ran out of memory; raise --memory" in result.stderr


def test_a_closed_stdout_and_a_signal_reach_the_command(tmp_path):
    script = "trap 'exit 7' TERM; yes || echo $? > status; sleep 1000 & wait"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(vm_command(script), cwd=tmp_path, **streams) as vm:
        assert vm.stdout.readline() == b"y\n"
        vm.stdout.close()
        status = tmp_path / "status"
        wait_until(lambda: status.exists() and status.read_text())
        vm.terminate()
        assert vm.wait(PATIENCE) == 7
    assert int(status.read_text()) == 128 + signal.SIGPIPE


def test_qemu_does_not_outlive_a_killed_npu_vm(tmp_path):
    with subprocess.Popen(vm_command("sleep 1000"), cwd=tmp_path, stderr=subprocess.PIPE) as vm:
        wait_until(lambda: len(os.listdir(f"/proc/{vm.pid}/task")) > 1)
        vm.kill()
        # QEMU has this pipe open for as long as it lives.
        vm.communicate(timeout=PATIENCE)
        assert vm.returncode == -signal.SIGKILL


def test_a_terminal_gets_an_interactive_shell_and_is_restored(tmp_path):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    before = termios.tcgetattr(theirs)
    seen = b""

    def expect(text):
        nonlocal seen
        while text not in seen:
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 4096)
        seen = seen.partition(text)[2]

    command = ["setsid", "--ctty", "--wait", NPU_VM, "--timeout", str(PATIENCE)]
    env = os.environ | {"SHELL": "/bin/sh", "PS1": "ready>"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=tmp_path, env=env, **streams) as vm:
        expect(b"ready>")
        os.write(ours, b"sh -c 'stty size; exec sleep 1000'\r")
        expect(b"33 111")
        os.write(ours, b"\x03")
        expect(b"ready>")
        os.write(ours, b"exit\r")
        assert vm.wait(PATIENCE) == 128 + signal.SIGINT
    assert termios.tcgetattr(theirs) == before
