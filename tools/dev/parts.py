# SPDX-License-Identifier: MIT
"""What set-up takes from Debian's archive, and how each part is laid out in the cache."""

import shutil
import struct
from pathlib import Path

from . import debian, files, shell
from .cache import Cache, Part, Release
from .shell import DevError, say

# The suite whose QEMU and Mesa we use, whichever suite the host runs.
_SOURCES = "trixie"
BACKPORTS = f"{_SOURCES}-backports"


def decompress(content: bytes, plain: Path) -> None:
    """zstd also reads xz and gzip."""
    packed = plain.with_suffix(".zst")
    packed.write_bytes(content)
    shell.output(["zstd", "--decompress", "--rm", packed, "-o", plain])


def _decompress_kernel(image: Path, program: Path) -> None:
    """QEMU can start the ELF file inside a bzImage, which spares the guest unpacking it."""
    data = image.read_bytes()
    offset, size = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1F1] + 1) * 512 + offset
    # The last word is the unpacked size.
    decompress(data[start : start + size - 4], program)


def stock_kernel_origin() -> tuple[str, str]:
    """A suite and a flavour. The host's suite has the kernel that the host's gcc built."""
    if debian.host_suite() == "bookworm":
        return "bookworm-security", "6.12-amd64"
    return "trixie", "amd64"


def relocate_headers(headers: Path, common: str) -> None:
    """Debian's makefile names the common headers by the path where they would be installed."""
    (headers / "Makefile").write_text(
        "KBUILD_OUTPUT := $(realpath $(dir $(lastword $(MAKEFILE_LIST))))\n"
        f"include $(KBUILD_OUTPUT)/../{common}/Makefile\n"
    )


def _stock_kernel(cache: Cache) -> Release:
    """vmlinux, modules/, headers/ and built-using."""
    suite_name, flavour = stock_kernel_origin()
    suite = debian.suite(cache, suite_name)
    headers = suite.package(suite.package(f"linux-headers-{flavour}").dependency("linux-headers-"))
    release = headers.name.removeprefix("linux-headers-")
    common = headers.dependency("linux-headers-")

    def unpack(folder: Path) -> None:
        kbuild = headers.dependency("linux-kbuild-")
        suite.unpack([f"linux-image-{release}", headers.name, common, kbuild], folder)
        relocate_headers(folder / "usr/src" / headers.name, common)
        modules = next(folder.glob(f"**/lib/modules/{release}"))
        files.link(folder / "modules", modules.relative_to(folder))
        files.link(folder / "headers", Path("usr/src") / headers.name)
        _decompress_kernel(folder / f"boot/vmlinuz-{release}", folder / "vmlinux")
        (folder / "built-using").write_text(headers.source)

    return Release(headers.version, unpack)


def _debug_kernel(cache: Cache) -> Release:
    """source/, of the newest kernel that Debian has."""
    try:
        suite = debian.suite(cache, BACKPORTS)
    except DevError:
        say(f"{BACKPORTS} cannot be read; taking the kernel source of {_SOURCES}")
        suite = debian.suite(cache, _SOURCES)
    newest = suite.package("linux-source")
    package = suite.package(newest.dependency("linux-source-"))

    def unpack(folder: Path) -> None:
        suite.unpack([package.name], folder)
        debian.extract(folder / f"usr/src/{package.name}.tar.xz", folder / "source")
        shutil.rmtree(folder / "usr")

    return Release(package.version, unpack)


def unpack_qemu_source(cache: Cache, version: str, folder: Path) -> None:
    """Upstream's tree without roms/, which is most of it, and which we do not build."""
    debian.suite(cache, _SOURCES).unpack_source("qemu", version, folder)
    shutil.rmtree(folder / "roms")


def _qemu(cache: Cache) -> Release:
    """pristine/, source/, roms/, built-using, and python/ with the tools that Debian 12 lacks."""
    suite = debian.suite(cache, _SOURCES)
    version = suite.source_version("qemu")

    def unpack(folder: Path) -> None:
        unpack_qemu_source(cache, version, folder / "pristine")
        shutil.copytree(folder / "pristine", folder / "source", symlinks=True)
        suite.unpack(["meson", "python3-pycotap", "seabios", "qemu-system-data"], folder)
        (folder / "usr/lib/python3/dist-packages").rename(folder / "python")
        (folder / "roms").mkdir()
        for rom in ("seabios/bios-256k", "qemu/kvmvapic", "qemu/linuxboot_dma", "qemu/pvh"):
            shutil.copy(folder / f"usr/share/{rom}.bin", folder / "roms")
        shutil.rmtree(folder / "usr")
        (folder / "built-using").write_text(
            f"qemu (= {version}), {suite.package('seabios').source}"
        )

    return Release(version, unpack)


def _teflon(cache: Cache) -> Release:
    """Mesa's Teflon tests in one folder: models, layers, labels and scripts."""
    suite = debian.suite(cache, _SOURCES)
    version = suite.source_version("mesa")

    def unpack(folder: Path) -> None:
        trees = [f"src/gallium/{side}/teflon/tests" for side in ("targets", "frontends")]
        suite.unpack_source("mesa", version, folder, *trees)
        for tree in trees:
            shutil.copytree(folder / tree, folder, dirs_exist_ok=True)
        shutil.rmtree(folder / "src")

    return Release(version, unpack)


def _picture(cache: Cache) -> Release:
    """grace_hopper.jpg."""
    suite = debian.suite(cache, _SOURCES)
    package = suite.package("python-matplotlib-data")

    def unpack(folder: Path) -> None:
        suite.unpack([package.name], folder)
        shutil.copy(next(folder.glob("usr/**/grace_hopper.jpg")), folder)
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)

    return Release(package.version, unpack)


def headers_of(suite: debian.Suite, name: str) -> Release:
    """A package's include/, and no more."""
    package = suite.package(name)

    def unpack(folder: Path) -> None:
        suite.unpack([package.name], folder)
        (folder / "usr/include").rename(folder / "include")
        shutil.rmtree(folder / "usr")

    return Release(package.version, unpack)


def _highway(cache: Cache) -> Release:
    """Debian 12's release is too old, and its licence would not suit QEMU."""
    return headers_of(debian.suite(cache, _SOURCES), "libhwy-dev")


HIGHWAY = Part("highway", "Highway's headers", 10, _highway)
STOCK_KERNEL = Part("stock-kernel", "the stock kernel", 400, _stock_kernel)
DEBUG_KERNEL = Part("debug-kernel", "the debug kernel's source", 4000, _debug_kernel)
QEMU = Part("qemu", "QEMU's source", 900, _qemu)
TEFLON = Part("teflon", "Teflon's test models", 150, _teflon)
PICTURE = Part("picture", "the demo picture", 20, _picture)
ALL = (HIGHWAY, STOCK_KERNEL, QEMU, TEFLON, PICTURE, DEBUG_KERNEL)
