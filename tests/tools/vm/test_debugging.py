# SPDX-License-Identifier: MIT
"""A driver engineer's tools: the debug kernel, another tree, and gdb."""

import re
import socket
import subprocess

from vm_support import (
    BUILD,
    CACHE,
    PATIENCE,
    build_faulty_driver,
    faulty_line,
    misbehave,
    run_in_vm,
    vm_command,
)

DEBUG_TREE = CACHE / "debug-kernel/build"


def test_the_debug_kernel_finds_an_overflow_and_a_leak(tmp_path):
    faulty = build_faulty_driver(DEBUG_TREE, tmp_path)
    script = f"{misbehave('overflow')}; {misbehave('leak')}; echo $NPU_VM_KERNEL"
    result = run_in_vm(script, "--root", "--kernel", "debug", "--module", faulty)
    assert (result.returncode, result.stdout) == (1, "debug\n")
    assert "the kernel reported: BUG: KASAN: slab-out-of-bounds" in result.stderr
    assert faulty_line("overflows here") in result.stderr
    assert "unreferenced object" in result.stderr
    assert faulty_line("leaks here") in result.stderr


def test_the_driver_is_rebuilt_for_another_tree():
    script = "echo $NPU_VM_KERNEL $(uname -r) $(cat /sys/module/npu/taint) $(ls /dev/accel)"
    result = run_in_vm(script, "--kernel", DEBUG_TREE)
    release = (DEBUG_TREE / "include/config/kernel.release").read_text().strip()
    assert (result.returncode, result.stdout) == (0, f"tree {release} O accel0\n"), result.stderr


def test_gdb_stops_in_the_submit_ioctl():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    model = '"$NPU_TEFLON/mobilenet_v1_1.0_224_quant.tflite"'
    script = f'"{BUILD}/bin/npu" run {model} -i "$NPU_DEMO_PICTURE"'
    command = vm_command(script, "--gdb", str(port))
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as vm:
        gdb = vm.stderr.readline().decode().partition("`continue` in: ")[2].split()
        steps = ["break npu_submit_ioctl", "continue", "info args", "delete", "detach"]
        gdb += ["-batch", "-nx", *(f"-ex={step}" for step in steps)]
        printed = subprocess.check_output(gdb, text=True, timeout=PATIENCE)
        vm.communicate(timeout=PATIENCE)
    assert re.search(r"Breakpoint 1, npu_submit_ioctl \(.*\) at .*kernel/npu_\w+\.c:\d+", printed)
    assert vm.returncode == 0
