# SPDX-License-Identifier: MIT
"""npu-vm fails, and says why, whenever the guest was not sound."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from places import CHECKOUT
from vm_support import (
    BUILD,
    CACHE,
    NPU_VM,
    build_faulty_driver,
    facts_of,
    faulty_line,
    misbehave,
    run_in_vm,
    vm_command,
    wait_until,
)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return build_faulty_driver(CACHE / "stock-kernel/headers", tmp_path_factory.mktemp("faulty"))


def last_line(result):
    assert result.returncode == 1, result.stderr
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("true", 2, "a command goes after --"),
        ("--timeout 0", 2, "--timeout"),
        ("--gdb 70000", 2, "--gdb"),
        ("--module x --no-load", 2, "not allowed with"),
        ("--module nowhere.ko", 1, "--module: there is no file nowhere.ko"),
        ("--firmware nowhere.bin", 1, "--firmware: there is no file nowhere.bin"),
        ("--rw nowhere", 1, "--rw: there is no folder nowhere"),
        ("--ro nowhere", 1, "--ro: there is no file or folder nowhere"),
        ("--ro=", 2, "the path is empty"),
        ("--env =x", 2, "neither NAME nor NAME=VALUE"),
        ("--rw /", 1, "/ cannot be writable"),
        ("--kernel nowhere", 1, "--kernel takes stock, debug or a built kernel tree"),
        ("--console nowhere/log", 1, "nowhere/log: No such file"),
        ("--npu sram", 1, "key=value"),
        ("--npu colour=red", 1, "bad device settings: unknown key 'colour': use sram, macs,"),
        ("--npu bus=isa", 1, "give pci or platform"),
        ("--npu bus=platform", 1, "--arch arm64"),
        ("--npu device-id=x", 1, "16 bits"),
        ("--memroy 1G", 2, "did you mean --memory?"),
        ("--cpus 0", 2, "no count from 1 to 255"),
        ("--forward 0.0.0.0:80:80", 2, "it is on 127.0.0.1"),
        ("--arch riscv", 2, "neither x86_64 nor arm64"),
        ("--pages 16K", 2, "--arch arm64"),
        ("--arch arm64 --kernel debug", 2, "the debug kernel is for x86_64"),
        ("--rootfs nowhere", 1, "--rootfs: nowhere is no folder"),
        ("--qemu nowhere", 1, "there is no program nowhere"),
        ("--qemu true", 1, "has no vfio-user-pci"),
        ("--start mine", 2, "a command goes with --in"),
        ("--in ../mine", 2, "is no name"),
        ("--in mine --memory 1G", 2, "--memory goes with --start"),
        ("--npu sram=1", 1, "sram"),
        ("--npu fault=gremlins", 1, "gremlins"),
        ("--qemu-arg -no-such-option", 1, "-no-such-option: invalid option"),
    ],
)
def test_a_bad_option_is_named(arguments, status, message, tmp_path):
    command = [NPU_VM, *arguments.split(), "--", "true"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == status
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_tree_without_what_the_guest_needs_is_refused(tmp_path):
    (tmp_path / "arch/x86/boot").mkdir(parents=True)
    (tmp_path / "arch/x86/boot/bzImage").touch()
    stock = (CACHE / "stock-kernel/headers/.config").read_text()
    (tmp_path / ".config").write_text(stock.replace("CONFIG_9P_FS=m", ""))
    assert last_line(run_in_vm("true", "--kernel", tmp_path)).endswith("without CONFIG_9P_FS")


def test_missing_firmware_fails_the_probe_and_is_named():
    result = run_in_vm("echo ran", "--firmware", "none")
    assert "the driver's probe of" in last_line(result)
    assert "npu/npu.bin" in result.stderr
    assert result.stdout == ""


def test_with_no_load_the_command_loads_the_driver_and_the_given_firmware(tmp_path):
    (tmp_path / "other.bin").write_text("not firmware")
    script = f"""
        echo "before=$(ls /dev/accel 2>/dev/null)"
        echo "firmware=$(cat "$NPU_VM_FIRMWARE")"
        cp "{BUILD}/firmware/npu.bin" "$NPU_VM_FIRMWARE"
        insmod "$NPU_VM_MODULE"
        echo "after=$(ls /dev/accel)"
        echo "user=$(id -u)"
    """
    facts = facts_of(script, "--root", "--no-load", "--firmware", "other.bin", cwd=tmp_path)
    assert facts == {"before": "", "firmware": "not firmware", "after": "accel0", "user": "0"}


def test_a_warning_fails_a_command_that_succeeded(faulty):
    result = run_in_vm(f"{misbehave('warn')}; echo done", "--root", "--module", faulty)
    assert result.stdout == "done\n"
    assert "the kernel reported: WARNING:" in last_line(result)


def test_an_oops_is_traced_to_its_file_and_line(faulty):
    result = run_in_vm(misbehave("oops"), "--root", "--module", faulty)
    assert "NULL pointer dereference" in last_line(result)
    assert faulty_line("oopses here") in result.stderr


def test_a_firmware_trap_is_traced_to_its_file_and_line():
    result = run_in_vm("true", "--firmware", BUILD / "firmware/npu-trap.bin")
    assert "the driver's probe of" in last_line(result)
    source = CHECKOUT / "tests/firmware/images/trap.cpp"
    place = re.search(rf"firmware trap: .* at {re.escape(str(source))}:(\d+)", result.stderr)
    assert place, result.stderr
    assert "__builtin_trap" in source.read_text().splitlines()[int(place[1]) - 1]


def test_the_timeout_ends_the_guest():
    result = run_in_vm("sleep 1000", "--timeout", "1")
    assert last_line(result) == "npu-vm: error: timed out after 1 s"


def timed_out_after(line, script, folder, *options):
    """What npu-vm says if time runs out once the kernel has logged this line."""
    log = folder / "console"
    command = vm_command(script, "--root", "--console", log, *options)
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as vm:
        wait_until(lambda: log.exists() and line in log.read_text())
        vm.send_signal(signal.SIGALRM)
        report = vm.communicate()[1]
    assert vm.returncode == 1, report
    return report


def test_the_timeout_lists_the_processes_that_were_left(tmp_path):
    script = """
        sleep 1000 &
        until grep -qs 'sleep) S' /proc/$!/stat; do :; done
        echo asleep > /dev/kmsg
        wait
    """
    report = timed_out_after("asleep", script, tmp_path)
    assert re.search(r"^\d+ S in \w+: sleep 1000$", report, re.MULTILINE), report
    assert report.endswith("npu-vm: error: timed out by SIGALRM\n")


def test_the_timeout_shows_where_a_frozen_kernel_spins(faulty, tmp_path):
    report = timed_out_after("is frozen", misbehave("freeze"), tmp_path, "--module", faulty)
    assert "the guest does not answer" in report.splitlines()[-1]
    assert re.search(r"^CPU 1: running at 0xffff\w+, interrupts off$", report, re.MULTILINE), report
    assert faulty_line("spins here") in report


def test_the_timeout_tells_a_frozen_qemu_from_a_stuck_guest():
    command = vm_command("sleep 1000", "--timeout", "5")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as vm:
        wait_until(lambda: len(os.listdir(f"/proc/{vm.pid}/task")) > 1)
        (qemu,) = Path(f"/proc/{vm.pid}/task/{vm.pid}/children").read_text().split()
        os.kill(int(qemu), signal.SIGSTOP)
        assert vm.communicate()[1].endswith(b"after 5 s, and QEMU itself does not answer\n")


def test_what_the_guest_sends_gdb_is_only_sections_and_addresses():
    code = (
        "from unittest.mock import Mock; from vm.debugger import script;"
        "print(script(Mock(), 'aarch64', 1, '.text 0xff00\\n.data 1+1\\n'))"
    )
    script = subprocess.check_output(
        [sys.executable, "-c", code], cwd=CHECKOUT / "tools", text=True
    )
    assert "-s .text 0xff00\n" in script
    assert "1+1" not in script


def test_a_guest_that_resets_by_itself_is_a_failure():
    result = run_in_vm("echo b > /proc/sysrq-trigger; sleep 1000", "--root")
    assert "the guest stopped before the command had ended" in last_line(result)
