# SPDX-License-Identifier: MIT
"""`./dev package --image`: the packages, and a guest that has nothing else."""

import os
import re
import shutil
import subprocess
import threading

import numpy as np
import pytest
from install_support import (
    BUILD,
    CLEAN,
    call,
    check_command,
    check_find_package,
    check_pkg_config,
    mobilenet_in,
)
from places import CHECKOUT

RESULTS = BUILD / "package"
NAMES = (
    "libnpu-umd-dev libnpu-umd1 npu-dkms npu-firmware npu-litert npu-onnxruntime npu-tools npu-vm"
)
PATIENCE = 900

SESSION = """
cd /mnt
run() { su npu -c "npu run model.tflite -i pixels.bin --output /tmp/$1" && cp -r /tmp/$1 .; }
dkms status > dkms
stat -c '%G %a' /dev/accel/accel0 > node
run by-udev > by-udev.txt
rmmod npu && ls /dev/accel > unloaded 2>&1
insmod "$(modinfo -n npu)" && udevadm settle
run by-hand > by-hand.txt
setpriv --reuid=nobody --regid=nogroup --clear-groups npu info 2> stranger
cat /sys/class/accel/accel0/device/jobs_completed > jobs
dmesg --level=emerg,alert,crit,err,warn > log
"""


@pytest.fixture(scope="module")
def packages():
    call(CHECKOUT / "dev", "package", "--image")
    return sorted(RESULTS.glob("*.deb"))


@pytest.fixture(scope="module")
def root(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    for package in packages:
        call("dpkg-deb", "-x", package, folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def libraries(root):
    return root / "usr/lib/x86_64-linux-gnu"


def test_lintian_finds_no_error_in_any_package(packages):
    assert [path.name.partition("_")[0] for path in packages] == NAMES.split()
    assert not re.search(r"^E: ", call("lintian", "--fail-on", "error", *packages), re.MULTILINE)


def test_a_program_builds_with_find_package(root, libraries, tmp_path):
    check_find_package(root / "usr", tmp_path, LD_LIBRARY_PATH=libraries)


def test_a_program_builds_with_pkg_config(root, libraries, tmp_path):
    check_pkg_config(libraries, tmp_path, PKG_CONFIG_SYSROOT_DIR=root)


def test_npu_vm_needs_no_checkout(root, libraries, tmp_path):
    command = [root / "usr/bin/npu-vm", "--", root / "usr/bin/npu"]
    check_command(tmp_path, "/dev/accel/accel0", *command, LD_LIBRARY_PATH=libraries)


@pytest.fixture(scope="module")
def guest(root, tmp_path_factory):
    """Boots the image by the manual's own line. Gives the shared folder and LiteRT's scores."""
    folder = tmp_path_factory.mktemp("guest")
    scores = mobilenet_in(folder)
    (folder / "session.sh").write_text(SESSION)
    for name in ("vmlinuz", "initrd.img", "npu.img"):
        call("cp", "--sparse=always", RESULTS / name, folder)
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)

    manual = (CHECKOUT / "docs/guides/installing.md").read_text()
    (line,) = re.findall(r"^qemu-system-x86_64 (?:.*\\\n)*.*$", manual, re.MULTILINE)
    env = CLEAN | {"PATH": f"{root}/usr/lib/npu-stack/bin:{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["sh", "-c", f"exec {line}"], cwd=folder, env=env, **pipes) as qemu:
        watchdog = threading.Timer(PATIENCE, qemu.kill)
        watchdog.start()
        console = b""
        while b"root@npu:~#" not in console and (more := qemu.stdout.read1()):
            console += more
        console += qemu.communicate(b"mount /mnt; sh /mnt/session.sh; poweroff\n")[0]
        watchdog.cancel()
    (folder / "npu.img").unlink()
    print(console.decode(errors="replace"))
    assert qemu.returncode == 0
    return folder, scores


def test_dkms_built_the_module_and_udev_gave_its_node_to_render(guest):
    folder, _ = guest
    assert re.fullmatch(r"npu/[\d.]+, 6\.12.*: installed\n", (folder / "dkms").read_text())
    assert (folder / "node").read_text() == "render 660\n"
    assert "render" in (folder / "stranger").read_text()


@pytest.mark.parametrize("loaded", ["by-udev", "by-hand"])
def test_a_user_in_render_runs_mobilenet(guest, loaded):
    folder, scores = guest
    assert "ran on /dev/accel/accel0: 1 job" in (folder / f"{loaded}.txt").read_text()
    np.testing.assert_array_equal(np.load(folder / loaded / "output_0.npy"), scores)


def test_the_module_unloads_and_the_kernel_has_no_complaint(guest):
    folder, _ = guest
    assert "accel0" not in (folder / "unloaded").read_text()
    assert (folder / "jobs").read_text() == "1\n"
    assert not re.search(r"WARNING|BUG|Oops|\*ERROR\*", (folder / "log").read_text())
