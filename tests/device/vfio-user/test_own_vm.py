# SPDX-License-Identifier: MIT
"""The manual's QEMU line and libvirt domain, with a guest that npu-vm has no part in."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from places import CHECKOUT

BUILD, CACHE = Path(os.environ["NPU_BUILD"]), Path(os.environ["NPU_SETUP_CACHE"])
QEMU = CACHE / "stock-qemu-x86_64/bin/qemu-system-x86_64"
KERNEL = CACHE / "stock-kernel/vmlinux"
KERNEL_LINE = "console=ttyS0 quiet panic=-1"
PAGE = (CHECKOUT / "docs/guides/own-vm.md").read_text()
CLASSIFIED = "#653\nran on /dev/accel/accel0: 1 job"
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs none /dev; mount -t sysfs none /sys; mount -t proc none /proc
for module in $(cat /modules/modules.order) npu.ko; do insmod /modules/$module; done
export NPU_DEVICE=/dev/accel/accel0 LD_LIBRARY_PATH=/lib
npu run /model.tflite -i /picture.jpg --top 1
grep -q busy /proc/cmdline && npu bench /model.tflite --runs 1000000
poweroff -f
"""


def block(language, containing):
    (found,) = (b for b in re.findall(f"```{language}\n(.*?)```", PAGE, re.S) if containing in b)
    return found


@pytest.fixture(scope="module")
def initramfs(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    libraries = subprocess.check_output(["ldd", BUILD / "bin/npu"], text=True)
    files = {f"lib/{name}": path for name, path in re.findall(r"(\S+) => (/.*) \(", libraries)}
    files |= {
        "lib64/ld-linux-x86-64.so.2": "/lib64/ld-linux-x86-64.so.2",
        "bin/busybox": shutil.which("busybox"),
        "bin/npu": BUILD / "bin/npu",
        "lib/firmware/npu/npu.bin": BUILD / "firmware/npu.bin",
        "modules/npu.ko": BUILD / "kernel/npu.ko",
        "model.tflite": Path(os.environ["NPU_TEFLON"]) / "mobilenet_v1_1.0_224_quant.tflite",
        "picture.jpg": os.environ["NPU_DEMO_PICTURE"],
    }
    shutil.copytree(BUILD / "kernel/guest-modules", root / "modules")
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    for name in ("dev", "proc", "sys"):
        (root / name).mkdir()
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    pack = "find . | busybox cpio -o -H newc"
    image = root.with_name("initramfs")
    image.write_bytes(subprocess.check_output(pack, shell=True, cwd=root))
    return image


@pytest.fixture
def folder():
    """With the manual's server at work in it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        command = "exec " + block("sh", "--npu").replace(" &\n", "")
        env = {"PATH": str(BUILD / "bin")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, shell=True, cwd=name, env=env, text=True, **pipes) as server:
            try:
                assert server.stdout.readline().startswith("listening")
                yield Path(name), server
            finally:
                server.terminate()


def start_qemu(place, initramfs, line, words=""):
    guest = ["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-cpu", "max"]
    guest += ["-kernel", KERNEL, "-initrd", initramfs, "-append", f"{KERNEL_LINE} {words}"]
    command = ["sh", "-c", "exec " + line.replace("...", '"$@"'), "sh", *guest]
    env = {"PATH": f"{QEMU.parent}:{os.defpath}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=place, env=env, text=True, **streams)


def test_the_qemu_line_works_also_after_a_qemu_was_killed_at_work(folder, initramfs):
    place, _ = folder
    line = block("sh", "vfio-user-pci")
    with start_qemu(place, initramfs, line, "busy") as first:
        assert any(text.startswith("ran on /dev/accel/accel0") for text in first.stdout)
        first.kill()
    with start_qemu(place, initramfs, line) as second:
        assert CLASSIFIED in second.communicate()[0]


def test_without_shared_memory_qemu_does_not_start_and_the_server_says_why(folder, initramfs):
    place, server = folder
    line = re.sub(r",memory-backend=ram|-object \S+", "", block("sh", "vfio-user-pci"))
    with start_qemu(place, initramfs, line) as qemu:
        assert "vfio-user-pci" in qemu.communicate()[0]
    assert qemu.returncode == 1
    assert "-object memory-backend-memfd" in server.stderr.readline()


def test_the_libvirt_domain_works(folder, initramfs):
    place, _ = folder
    boot = f"<kernel>{KERNEL}</kernel><initrd>{initramfs}</initrd><cmdline>{KERNEL_LINE}</cmdline>"
    serial = f"<serial type='file'><source path='{place}/console'/></serial>"
    domain = block("xml", "<domain")
    for old, new in {
        "type='kvm'": "type='qemu'",
        "</os>": f"{boot}</os><cpu mode='maximum'/>",
        "<!-- your disks and the rest -->": f"<emulator>{QEMU}</emulator>{serial}",
        "/path/to": str(place),
    }.items():
        assert old in domain
        domain = domain.replace(old, new)
    (place / "domain.xml").write_text(domain)
    # A libvirt of the test's own, which needs no daemon. As root it would need a user for QEMU.
    (place / "libvirt/etc").mkdir(parents=True)
    (place / "libvirt/etc/qemu.conf").write_text('stdio_handler = "file"\n')
    run = ["unshare", "--map-user=nobody", "--map-group=nogroup"] * (os.getuid() == 0)
    run += ["virt-qemu-run", "--root", place / "libvirt", place / "domain.xml"]
    env = {"PATH": os.defpath, "HOME": str(place)}
    console = place / "console"
    console.touch()
    # It does not end with its domain.
    with subprocess.Popen(["timeout", "--kill-after=10", "900", *run], env=env) as libvirt:
        while libvirt.poll() is None and "Power down" not in console.read_text():
            time.sleep(0.2)
        libvirt.terminate()
    assert CLASSIFIED in console.read_text()
