# SPDX-License-Identifier: MIT
"""Whether this machine will do, and the Debian packages that it needs."""

import os
import platform
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import debian, shell
from .cache import Cache, Part
from .shell import DevError, say

# The compiler that built each suite's kernel, which its modules must be built with.
_KERNEL_COMPILERS = {"bookworm": "gcc-12", "trixie": "gcc-14"}
_MEMORY_MEGABYTES = 3500
_BUILD_MEGABYTES = 1000

_TOOLS = "ca-certificates cmake debian-archive-keyring g++ make ninja-build pkgconf xz-utils zstd"
_GENERATORS = "clang-19 flatbuffers-compiler fonts-dejavu-core gcc-riscv64-unknown-elf lld-19"
LIBRARIES = """
    libcli11-dev libcsv-dev libdrm-dev libexif-dev libflatbuffers-dev libfmt-dev libfp16-dev
    libgemmlowp-dev libgif-dev libgmock-dev libgtest-dev libjpeg62-turbo-dev libminizip-dev
    libpng-dev libprotozero-dev libsndfile1-dev libstb-dev libturbojpeg0-dev libudev-dev
    libutf8proc-dev libwebp-dev libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev
"""
_QEMU = "bzip2 libattr1-dev libglib2.0-dev libslirp-dev patch python3-setuptools python3-venv"
_MODULE = "libelf-dev"

BUILD_PACKAGES = f"{_TOOLS} {_GENERATORS} {LIBRARIES} {_QEMU} {_MODULE}".split()
TEST_PACKAGES = ["gdb", "gdb-multiarch", "git", "kmod", "python3-yaml", "qemu-user"]
DEBUG_KERNEL_PACKAGES = ["bc", "bison", "flex", "perl"]
FUZZ_PACKAGES = ["clang", "libclang-rt-dev"]
PARTS_TEST_PACKAGES = ["clang", "lld", "llvm"]
ARM64_MODULE_PACKAGES = ["gcc-aarch64-linux-gnu"]
ARM64_PACKAGES = ["g++-aarch64-linux-gnu"]
ARM64_QEMU_PACKAGES = ["libfdt-dev"]
VM_TEST_PACKAGES = ["busybox-static", "device-tree-compiler", "dt-schema"]
LONG_TEST_PACKAGES = ["libvirt-daemon-driver-qemu", "lintian"]
DEB_PACKAGES = ["build-essential", "debhelper", "dh-dkms", "dpkg-dev"]
IMAGE_PACKAGES = ["e2fsprogs", "genext2fs", "mmdebstrap", "uidmap"]
LINT_PACKAGES = ["clang", "clang-format", "git", "perl", "shellcheck", "sparse"]


def kernel_compiler() -> str:
    """Also checks that we support this system."""
    compiler = _KERNEL_COMPILERS.get(debian.host_suite())
    if compiler is None or platform.machine() != "x86_64":
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
        raise DevError(
            f"this is {name} on {platform.machine()}, and ./dev needs Debian 12 or 13 on x86-64; "
            "run it in a Debian container"
        )
    return compiler


def _memory_megabytes() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (text := container_limit.read_text().strip()).isdigit():
        sizes.append(int(text))
    return min(sizes) >> 20


def check_resources(cache: Cache, wanted: Iterable[Part]) -> None:
    """Fail now rather than halfway through a download or a build."""
    missing = [part for part in wanted if not cache.find(part)]
    if not missing:
        return
    if (memory := _memory_megabytes()) < _MEMORY_MEGABYTES:
        raise DevError(
            f"this machine has {memory} MB of memory, and the build and the guest need "
            f"{_MEMORY_MEGABYTES} MB"
        )
    needed = _BUILD_MEGABYTES + sum(part.megabytes for part in missing)
    if (free := shutil.disk_usage(cache.store).free >> 20) < needed:
        raise DevError(
            f"{cache.store} has {free} MB free, and set-up needs {needed} MB; "
            "make room, or set XDG_CACHE_HOME to a folder on another disk"
        )


def _missing(packages: list[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    installed = re.findall(r"^(\S+) installed$", shell.attempt(query).stdout, re.MULTILINE)
    return sorted(set(packages) - set(installed))


def install(packages: list[str]) -> None:
    """Install those that are missing. Nothing else in ./dev uses sudo."""
    if not (missing := _missing(packages)):
        return
    say(f"these Debian packages are missing: {' '.join(missing)}")
    as_root = ["env", "DEBIAN_FRONTEND=noninteractive"]
    if os.geteuid() != 0:
        # The password is asked for here, where the prompt can be seen.
        if not shutil.which("sudo") or shell.call(["sudo", "true"]) != 0:
            raise DevError(
                f"sudo is not to be had; as root, run: apt-get install {' '.join(missing)}"
            )
        as_root.insert(0, "sudo")
    apt = [*as_root, "apt-get", "-o", "DPkg::Lock::Timeout=600"]
    # apt refuses to go on after an interrupted installation until this has been run.
    if any(Path("/var/lib/dpkg/updates").iterdir()):
        shell.attempt([*as_root, "dpkg", "--configure", "--pending"])
    try:
        shell.step("reading the package lists", [*apt, "update"])
    except DevError:
        say("some of apt's sources could not be read; going on with the others")
    shell.step("installing them", [*apt, "install", "-y", "--no-install-recommends", *missing])
