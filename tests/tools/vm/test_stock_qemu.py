# SPDX-License-Identifier: MIT
"""npu-vm on Debian's QEMU: the NPU over vfio-user, and the files from npu-vm's own server."""

import json
import os
import signal
import subprocess
from pathlib import Path

from vm_support import BUILD, CACHE, output_of, vm_command

STOCK = ("--qemu", "stock")
# The host runs this too, for the expected values.
FILE_WORK = """
umask 002
mkdir -p a/b 'with space' many
seq 200000 > a/b/large
echo one > a/file; echo two >> a/file
ln a/file a/hard; ln -s b/large a/soft; mkfifo a/pipe
cp a/b/large copy; truncate -s 10 copy; chmod 640 copy
touch -d '2001-02-03 04:05:06 UTC' copy; touch -h -d '2002-02-03 04:05:06 UTC' a/soft
(cd a/b; mv ../../a ../../moved; wc -c < large)
(exec 3< copy; cp -p copy gone; exec 4< gone; rm gone; cat <&4)
for n in $(seq 300); do : > many/a-name-that-is-long-enough-to-fill-a-buffer-$n; done
rm many/*7; rmdir 'with space'; rmdir moved 2>&1 || true
cp /usr/bin/echo program; ./program ran
find . -mindepth 1 ! -type d -printf '%p %y %m %n %s %l\\n' | sort | md5sum
stat -c '%n %a %Y' copy moved/soft; stat -c %a moved
cat moved/soft moved/hard | md5sum
"""


def children(process, name):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    found = [int(child) for each in lists for child in each.read_text().split()]
    return [child for child in found if Path(f"/proc/{child}/comm").read_text() == f"{name}\n"]


def test_files_behave_as_on_the_host_under_a_qemu_that_is_named_by_its_path(tmp_path):
    here, there = tmp_path / "host", tmp_path / "guest"
    here.mkdir(), there.mkdir()
    expected = subprocess.check_output(["sh", "-ec", FILE_WORK], cwd=here, text=True)
    program = CACHE / "stock-qemu-x86_64/bin/qemu-system-x86_64"
    assert output_of(FILE_WORK, "--qemu", program, cwd=there) == expected
    compare = ["diff", "-r", "--exclude=pipe", here, there]
    subprocess.run(compare, check=True)


def test_a_guest_outlives_its_server_reboots_and_takes_a_new_device(tmp_path):
    script = f"""
        npu={BUILD}/bin/npu
        model=$NPU_TEFLON/mobilenet_v1_1.0_224_quant.tflite
        if [ $NPU_VM_BOOT = 1 ]; then
            $npu bench $model --runs 1000000 2> lost &
            until [ $(cat /sys/class/accel/accel0/device/jobs_completed) -gt 2 ]; do sleep 0.1; done
            echo busy
            wait $! || true
            $npu doctor | grep accel1
            npu-vm-ctl reboot
        fi
        npu-vm-ctl plug sram=512K
        until [ -w /dev/accel/accel1 ]; do sleep 0.1; done
        $npu run $model --device /dev/accel/accel1 -i $NPU_DEMO_PICTURE --top 1 --json > result
    """
    command = vm_command(script, *STOCK, "--npu", "", "--npu", "")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **streams) as vm:
        assert vm.stdout.readline() == "busy\n"
        (first,) = (
            server
            for server in children(vm.pid, "npu-vfio-user")
            if b"/npu0\0" in Path(f"/proc/{server}/cmdline").read_bytes()
        )
        os.kill(first, signal.SIGKILL)
        printed, said = vm.communicate()
    assert vm.returncode == 0, said
    assert "/dev/accel/accel1: ok" in printed
    assert "the device is gone" in (tmp_path / "lost").read_text()
    report = json.loads((tmp_path / "result").read_text())
    assert (report["device"], report["counters"]["jobs"]) == ("/dev/accel/accel1", 1)
    assert report["outputs"][0]["top"][0]["index"] == 653
