# SPDX-License-Identifier: MIT
"""What the action does in its container, with the build's npu-vm in place of the packages."""

import os
import shutil
import subprocess

from install_support import BUILD, CLEAN
from places import CHECKOUT

SET_UP = "mkdir ~/.cache; echo fetched > ~/.cache/model; echo built > program"
RUN = """
cat ~/.cache/model program > result
npu doctor
ls /dev/accel >> result
sh -c 'exit 3'
echo "went on after a failure" >> result
"""


def test_the_guest_has_what_set_up_left_and_the_job_gets_its_files_and_status(tmp_path):
    job, home = tmp_path / "the job", tmp_path / "home"
    job.mkdir()
    home.mkdir()
    script = shutil.copy(CHECKOUT / "packaging/container/run-command.sh", tmp_path)
    (tmp_path / "install-packages.sh").write_text('#!/bin/sh\necho "$@" > installed\n')
    (tmp_path / "install-packages.sh").chmod(0o755)
    env = CLEAN | {"HOME": home, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    inputs = {"PACKAGES": "g++ make", "SET_UP": SET_UP, "RUN": RUN}
    inputs["VM_OPTIONS"] = "--npu sram=256K --npu sram=1M"
    env |= {f"NPU_ACTION_{name}": value for name, value in inputs.items()}

    assert subprocess.run([script, "/packages"], cwd=job, env=env).returncode == 3
    assert (job / "installed").read_text() == "/packages g++ make\n"
    assert (job / "result").read_text().split() == ["fetched", "built", "accel0", "accel1"]
