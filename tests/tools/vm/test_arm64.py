# SPDX-License-Identifier: MIT
"""arm64 guests, as a user meets them. The driver's and the models' suites have variants too."""

import json
import os
import shutil
import subprocess

import pytest
from places import CHECKOUT
from vm_support import BUILD, CACHE, NPU_VM, facts_of, output_of, run_in_vm

ARM64 = ("--arch", "arm64")
CLASSIFY = 'npu run "$NPU_TEFLON"/mobilenet_v1_1.0_224_quant.tflite -i "$NPU_DEMO_PICTURE" --top 1'


def test_the_tools_find_a_device_on_each_bus_and_the_tree_fits_the_binding(tmp_path):
    script = """
        echo "machine=$(uname -m) $(getconf PAGESIZE)"
        npu doctor > healthy
        model=$NPU_TEFLON/mobilenet_v1_1.0_224_quant.tflite
        for node in /dev/accel/*; do
            npu bench "$model" --device "$node" --runs 1000000 &
            until grep -qs 'npu-jobs:.*[1-9]' /proc/$!/fdinfo/*; do sleep 0.1; done
            echo "$node=$!"
        done
        npu top --json > top
        echo c000000.npu > /sys/bus/platform/drivers/npu/unbind
        npu doctor > unbound || true
        eval "$(sed -n 's/.*fix: run `\\(.*\\)| sudo \\(.*\\)`/\\1 | \\2/p' unbound)" > /dev/null
        npu doctor > mended
        echo "unplug=$(npu-vm-ctl unplug npu1 2>&1)"
        cp /sys/firmware/fdt board.dtb
    """
    devices = ["--npu", "threads=1", "--npu", "threads=1,bus=platform"]
    facts = facts_of(script, *ARM64, "--pages", "16K", "--root", *devices, cwd=tmp_path)
    assert facts["machine"] == "aarch64 16384"
    assert "platform bus, which has no hot-plug" in facts["unplug"]
    for name in ("healthy", "mended"):
        assert (tmp_path / name).read_text().count(": ok, with firmware") == 3
    assert "NPU at c000000.npu: the npu driver is loaded, but" in (tmp_path / "unbound").read_text()

    watched = json.loads((tmp_path / "top").read_text())["devices"]
    assert [device["bus_id"].endswith(".npu") for device in watched] == [False, True]
    for device in watched:
        assert [process["pid"] for process in device["processes"]] == [int(facts[device["device"]])]

    board = tmp_path / "board.dtb"
    assert b"npu-stack,npu\0" in board.read_bytes()
    validate = ["dt-validate", "-m", "-s", CHECKOUT / "kernel/devicetree/bindings", board]
    said = subprocess.run(validate, capture_output=True, text=True, check=True)
    assert "npu@" not in said.stdout + said.stderr


@pytest.mark.parametrize("options", [("--iommu",), ("--qemu", "stock")], ids=["smmu", "vfio-user"])
def test_a_model_runs(options):
    printed = output_of(CLASSIFY, *ARM64, *options)
    assert "#653\nran on /dev/accel/accel0: 1 job" in printed


def test_a_root_of_ones_own_is_the_whole_system(tmp_path):
    root = tmp_path / "a root: mine"
    shutil.copytree(CACHE / "arm64-root", root, symlinks=True)
    (root / "etc/board").write_text("mine\n")
    (tmp_path / "work").mkdir()
    script = """
        cat /etc/board > copy
        command -v npu || true
        if touch /etc/made 2> /dev/null; then echo written; fi
        ls /dev/accel
    """
    assert output_of(script, *ARM64, "--rootfs", root, cwd=tmp_path / "work") == "accel0\n"
    assert (tmp_path / "work/copy").read_text() == "mine\n"


def test_naming_a_system_folder_shows_nothing_of_the_hosts():
    command = [NPU_VM, *ARM64, "--", "ls", "/etc"]
    listed = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).split()
    assert sorted(listed) == sorted(os.listdir(CACHE / "arm64-root/etc"))


def test_a_program_of_the_host_is_refused_by_name():
    done = subprocess.run([NPU_VM, *ARM64, "--", BUILD / "bin/npu"], capture_output=True, text=True)
    assert (done.returncode, "bin/npu is not built for arm64" in done.stderr) == (1, True)


@pytest.mark.parametrize("options", [("--iommu",), ("--qemu", "stock")])
def test_the_platform_bus_is_refused_where_it_cannot_work(options):
    done = run_in_vm("true", *ARM64, "--npu", "bus=platform", *options)
    assert (done.returncode, "bus=platform" in done.stderr) == (1, True)
