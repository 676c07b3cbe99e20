# SPDX-License-Identifier: MIT
"""npu-dkms in a Debian 12 root of its own, with kernels that do and do not suit the driver."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from install_support import call
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import debian, package

INSIDE = "/npu-dkms-test"
PASSED_OVER = r"npu/[\d.]+: added"
BUILT = r"npu/[\d.]+, 6\.12\.[^-]+-amd64, x86_64: installed"


@pytest.fixture(scope="module")
def steps():
    # Without root, mmdebstrap works under other user ids, which cannot read a home folder.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="npu-dkms-") as name:
        work = Path(name)
        work.chmod(0o755)
        package.stage(work / "source")
        call("dpkg-buildpackage", "--build=all", "--no-sign", cwd=work / "source")
        script = shutil.copy(Path(__file__).with_name("dkms_steps.sh"), work)
        hooks = [f'mkdir "$1"{INSIDE}']
        hooks += [f"copy-in {path} {INSIDE}" for path in (script, *work.glob("*.deb"))]
        hooks += [f'chroot "$1" {INSIDE}/dkms_steps.sh', f"download {INSIDE}/steps {work}/steps"]
        options = ["--variant=apt", "--format=null", "--include=dkms,udev,linux-headers-amd64"]
        options += ["--dpkgopt=force-unsafe-io", *(f"--customize-hook={one}" for one in hooks)]
        sources = debian.sources("bookworm")
        print(call("mmdebstrap", *options, "bookworm", "-", *sources, TMPDIR="/var/tmp"))
        lines = (line.split("|") for line in (work / "steps").read_text().splitlines())
        return {step: (int(status), modules) for step, status, modules in lines}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("install beside 6.1", PASSED_OVER),
        ("purge", ""),
        ("install beside no DRM", PASSED_OVER),
        ("6.1 arrives", PASSED_OVER),
        ("6.12 arrives", BUILT),
        ("no DRM is updated", BUILT),
    ],
)
def test_each_step_succeeds_and_only_a_kernel_that_suits_gets_the_module(steps, step, expected):
    status, modules = steps[step]
    assert status == 0
    assert re.fullmatch(expected, modules)
