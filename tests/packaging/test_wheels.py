# SPDX-License-Identifier: MIT
"""./dev package --wheels, and those wheels on systems that have only Python."""

import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from install_support import BUILD, CACHE, call, mobilenet_in
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import debian

PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
# As nobody, in the root. The seconds are for the record.
STEPS = """
set -e
cd /work
export HOME=$(mktemp -d)
python3 -m venv env
. env/bin/activate
start=$(date +%s)
pip install --quiet --no-index --find-links . 'npu_stack[vm]'
npu-vm -- npu run model.tflite -i pixels.bin --output out > printed
echo "from pip install to the result: $(($(date +%s) - start)) s" >> printed
python -c '
import ctypes, numpy, npu_stack
pixels = numpy.fromfile("pixels.bin", numpy.uint8).reshape(1, 224, 224, 3)
numpy.save("out/python.npy", npu_stack.Model("model.tflite")(pixels)[0])
for name in ("litert", "onnxruntime"):
    ctypes.CDLL(npu_stack.library_path(f"libnpu-{name}.so"))
'
npu-vfio-user --version
"""


@pytest.fixture(scope="module")
def wheels():
    reuse = f"-DCMAKE_CXX_COMPILER_LAUNCHER={CHECKOUT}/tests/support/reuse-object.sh"
    shutil.rmtree(BUILD / "package/wheel-build", ignore_errors=True)
    call(CHECKOUT / "dev", "package", "--wheels", CMAKE_ARGS=reuse, NPU_BUILD=BUILD)
    shutil.rmtree(BUILD / "package/wheel-build")
    first, second = sorted((BUILD / "package").glob("*.whl"))
    return first, second


def test_auditwheel_accepts_them_for_glibc_2_34(wheels):
    if debian.host_suite() != "bookworm":
        pytest.skip("wheels that are built on Debian 13 need its C library")
    for wheel in wheels:
        shown = call(CACHE / "python-wheels/bin/python", "-m", "auditwheel", "show", wheel)
        assert int(re.search(r"manylinux_2_(\d+)_x86_64.whl", wheel.name)[1]) <= 34
        # The first wheel also needs the frameworks' own libraries, which `show` cannot be told of.
        tag = re.search(
            r'constrains the platform tag to "manylinux_2_(\d+)_', " ".join(shown.split())
        )
        assert int(tag[1]) <= 34


def test_they_have_every_part_and_say_where_the_sources_are(wheels):
    first, second = map(zipfile.ZipFile, wheels)
    libraries = " ".join(name for name in first.namelist() if name.startswith("npu_stack/lib/"))
    for name in ("npu-litert", "npu-onnxruntime", "npu-torch-", "npu-executorch", "ggml-npu"):
        assert f"/lib{name}" in libraries
    # npu-ggml-backend compiles these.
    for name in ("include/npu/npu.hpp", "plugins/ggml/ops/rope.cpp", "plugins/kit/cache.hpp"):
        assert f"npu_stack/source/{name}" in first.namelist()
    sources = second.read("npu_stack_vm/SOURCES.txt").decode()
    for name in ("qemu", "linux.*", "seabios", "glib2.0"):
        assert re.search(rf"^{name} \(= \S+\)$", sources, re.M)
    assert "npu_stack_vm/source/device/qemu/npu-pci.c" in second.namelist()
    assert "npu_stack_vm/firmware/npu.elf" in second.namelist()


@pytest.mark.parametrize("suite", PYTHONS)
def test_an_ordinary_user_installs_them_and_runs_mobilenet_in_a_guest(wheels, suite):
    if suite == "bookworm" != debian.host_suite():
        pytest.skip("wheels that are built on Debian 13 need its C library")
    # Without root, mmdebstrap works under other user ids, which cannot read a home folder.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="npu-wheels-") as name:
        top, work = Path(name), Path(name) / "work"
        top.chmod(0o755)
        work.mkdir()
        scores = mobilenet_in(work)
        for wheel in wheels:
            shutil.copy(wheel, work)
        download = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "numpy"]
        call(*download, f"--python-version={PYTHONS[suite]}", "--dest", work)
        (work / "steps.sh").write_text(STEPS)

        as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups --reset-env"
        hooks = [f"copy-in {work} /", 'chroot "$1" chown -R nobody: /work']
        hooks += [f'chroot "$1" {as_nobody} sh /work/steps.sh']
        hooks += [f"copy-out /work/out /work/printed {top}"]
        options = ["--variant=essential", "--format=null", "--include=python3-venv,libstdc++6"]
        options += ["--dpkgopt=force-unsafe-io", *(f"--customize-hook={one}" for one in hooks)]
        call("mmdebstrap", *options, suite, "-", *debian.sources(suite), TMPDIR="/var/tmp")

        print(printed := (top / "printed").read_text())
        assert "ran on /dev/accel/accel0: 1 job" in printed
        for result in ("output_0.npy", "python.npy"):
            np.testing.assert_array_equal(np.load(top / "out" / result), scores)
