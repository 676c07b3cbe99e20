# SPDX-License-Identifier: MIT
"""Detection on the kernel driver."""

import json
import subprocess

from cli_support import BUILD, NPU, PATIENCE, needs_mobilenet
from detector import assert_finds_the_person_and_the_tie, detector_arguments
from PIL import Image


@needs_mobilenet
def test_mobiledet_finds_the_person_and_the_tie_in_the_guest(tmp_path):
    script = (
        '"$@" --json --draw boxes.png >report; cat /sys/class/accel/accel0/device/*jobs_completed'
    )
    machine = [BUILD / "bin/npu-vm", "--timeout", str(PATIENCE)]
    command = [*machine, "--", "sh", "-ec", script, "sh", NPU, *detector_arguments()]
    jobs = subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL)
    report = json.loads((tmp_path / "report").read_text())
    assert (report["device"], int(jobs)) == ("/dev/accel/accel0", 1)
    assert_finds_the_person_and_the_tie(report)
    Image.open(tmp_path / "boxes.png").verify()
