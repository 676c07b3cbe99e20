# SPDX-License-Identifier: MIT
"""The machine's life cycle, with a real model at work on the NPU."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from vm_support import BUILD, facts_of, output_of

TEFLON = Path(os.environ["NPU_TEFLON"])

# The scalar engines make a job long enough to be caught at work, by reading registers with QMP.
SLOW_NPU = ("--npu", "simd=off,threads=1", "--allow-qmp")
PRELUDE = f"""
classify() {{
    "{BUILD}/bin/npu" run "{TEFLON}/mobilenet_v1_1.0_224_quant.tflite" -i "$NPU_DEMO_PICTURE" \\
        -l "{TEFLON}/labels_mobilenet_quant_v1_224.txt" --top 1 --output "$1" > "$1.txt" 2>&1
}}
register() {{
    bar=$(head -c 18 /sys/class/accel/accel0/device/resource)
    ask='{{"execute": "human-monitor-command", "arguments": {{"command-line": "xp /wx %s + %s"}}}}'
    npu-vm-ctl qmp "$(printf "$ask" "$bar" "$1")"
}}
start_a_job() {{
    while :; do classify "$1"; [ ! -e stop ] || break; done &
    until register 0x304 | grep -q ': 0x8'; do :; done
}}
"""


def assert_classified(folder, *runs):
    for run in runs:
        printed = (folder / f"{run}.txt").read_text()
        assert "/dev/accel/accel" in printed
        assert "military uniform" in printed
    assert len({(folder / run / "output_0.npy").read_bytes() for run in runs}) == 1


@pytest.mark.parametrize("options", [(), ("--iommu",)], ids=["direct", "iommu"])
def test_a_job_survives_stopping_the_machine_and_a_device_comes_back(options, tmp_path):
    script = """
        classify first
        start_a_job paused
        touch stop
        npu-vm-ctl pause 5
        wait $!
        npu-vm-ctl unplug
        [ ! -e /dev/accel/accel0 ]
        npu-vm-ctl plug sram=512K
        until [ -w /dev/accel/accel0 ]; do sleep 0.1; done
        classify plugged
        "$NPU_BUILD/bin/npu" info --json
        ls /sys/class/iommu
    """
    info, *iommus = output_of(PRELUDE + script, *SLOW_NPU, *options, cwd=tmp_path).splitlines()
    assert json.loads(info)["sram_bytes"] == 512 << 10
    assert len(iommus) == len(options)
    assert_classified(tmp_path, "first", "paused", "plugged")


def test_the_npu_works_after_a_reboot_and_a_reset_in_the_middle_of_a_job(tmp_path):
    script = """
        echo "boot $NPU_VM_BOOT"
        classify "boot$NPU_VM_BOOT"
        sync
        case $NPU_VM_BOOT in
        1) start_a_job "$TMPDIR/lost"; npu-vm-ctl reboot ;;
        2) start_a_job "$TMPDIR/lost"; npu-vm-ctl reset ;;
        esac
    """
    assert output_of(PRELUDE + script, *SLOW_NPU, cwd=tmp_path) == "boot 1\nboot 2\nboot 3\n"
    assert_classified(tmp_path, "boot1", "boot2", "boot3")


def test_an_access_reaches_its_device_while_another_cpu_switches_a_bar(tmp_path):
    source = Path(__file__).with_name("remapping.c")
    subprocess.run(["cc", "-O2", "-pthread", source, "-o", tmp_path / "remapping"], check=True)
    script = """
        ./remapping $(for id in $(grep -l 0x4e50 /sys/bus/pci/devices/*/device); do
            echo "$(head -c 18 "${id%/*}/resource") ${id%/*}"
        done | sort | cut -d ' ' -f 2)
    """
    facts = facts_of(script, "--root", "--no-load", *["--npu", "threads=1"] * 2, cwd=tmp_path)
    assert int(facts["first"], 16) == int.from_bytes(b"NPU1", "little")
    assert int(facts["reads"]) > 0
    assert facts["wrong"] == "0"
