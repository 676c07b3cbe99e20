# SPDX-License-Identifier: MIT
"""`cmake --install`, into a prefix that is then moved."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from install_support import (
    BUILD,
    CACHE,
    call,
    check_command,
    check_find_package,
    check_pkg_config,
)
from places import CHECKOUT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


def test_the_command_runs_mobilenet(prefix, tmp_path):
    check_command(tmp_path, "sim", prefix / "bin/npu")


def test_npu_vm_runs_mobilenet_through_the_driver(prefix, tmp_path):
    check_command(tmp_path, "/dev/accel/accel0", prefix / "bin/npu-vm", "--", prefix / "bin/npu")


def test_nothing_leads_back_to_the_checkout_or_the_cache(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix)
        if path.is_dir():
            continue
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = call("readelf", "--dynamic", path).encode()
        for folder in (CHECKOUT, BUILD, CACHE):
            assert bytes(folder) not in content, path


def test_a_program_builds_with_find_package(prefix, tmp_path):
    check_find_package(prefix, tmp_path)


def test_a_program_builds_with_pkg_config(prefix, tmp_path):
    check_pkg_config(prefix / "lib", tmp_path)


def test_each_c_header_stands_alone(prefix):
    flags = call(
        "pkg-config", "--cflags", "npu-umd", "libdrm", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    headers = list(prefix.glob("include/**/*.h"))
    assert len(headers) == 12
    call("cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", *flags.split(), *headers)


@pytest.mark.parametrize("command", ["npu", "npu-vm"])
def test_the_manual_page_has_every_flag_and_no_other(prefix, command):
    record = (CHECKOUT / "tests/compatibility/interface.txt").read_text()
    flags = set(re.findall(rf"^flag {command} .*?(--\S+)$", record, re.MULTILINE))
    page = (prefix / f"share/man/man1/{command}.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"--[a-z][-a-z0-9]*", page)) == flags


def test_the_drivers_source_is_whole_and_names_the_oldest_kernel(prefix):
    (installed,) = prefix.glob("src/npu-*")
    # Kbuild refuses a path with a space, which the prefix may have.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        source = shutil.copytree(installed, Path(name) / "npu")
        make = ["make", "-C", (CACHE / "stock-kernel/headers").resolve(), f"M={source}"]
        call(*make, "kernel/npu_drv.o", "kernel/npu_trace.o")
        old = subprocess.run([*make, "PATCHLEVEL=1", "modules"], capture_output=True, text=True)
    assert old.returncode != 0
    assert "needs Linux 6.12 or later, and this is 6.1." in old.stderr
    wanted = {path.name for path in (CHECKOUT / "kernel").glob("npu_*.[ch]")}
    assert wanted <= {path.name for path in (installed / "kernel").iterdir()}


@pytest.mark.parametrize(
    ("release", "suits"),
    [
        *((old, False) for old in ("5.15.0-1", "6.1.0-59-amd64", "6.1.120", "6.2.0", "6.11.10")),
        *((new, True) for new in ("6.12.0", "6.12.122+deb12-amd64", "6.20-rc1", "7.0.0", "10.1")),
    ],
)
def test_dkms_is_told_to_build_for_6_12_and_later(prefix, release, suits):
    (settings,) = prefix.glob("src/npu-*/dkms.conf")
    script = '. "$0"; [[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]]; echo $?'
    assert call("bash", "-c", script, settings, release) == ("0\n" if suits else "1\n")


def test_a_kernel_that_needs_a_checkout_says_so(prefix):
    command = [prefix / "bin/npu-vm", "--kernel", "debug", "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "needs a checkout" in result.stderr) == (1, True), result.stderr
