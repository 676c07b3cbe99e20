# SPDX-License-Identifier: MIT
"""Debian's arm64 kernels, and the driver for them. Only those of backports have DRM_ACCEL."""

import struct
from pathlib import Path

from . import debian, driver, files, host, parts, project
from .cache import Cache, Part, Release

_ELF = b"\x7fELF"


def _decompress(image: Path, plain: Path) -> None:
    """Our QEMU cannot unpack an EFI image that holds zstd."""
    data = image.read_bytes()
    if data[4:8] != b"zimg":
        plain.write_bytes(data)
        return
    offset, size = struct.unpack_from("<II", data, 8)
    parts.decompress(data[offset : offset + size], plain)


def _adopt_kbuild(folder: Path) -> None:
    """Kbuild's programs need the C library of their own release."""
    for path in list(next(folder.glob("usr/lib/linux-kbuild-*")).rglob("*")):
        if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(_ELF):
            program = path.rename(path.with_name(f"{path.name}.elf"))
            debian.run_with_own_libraries(path, program, folder)


def _part(pages: str, flavour: str) -> Part:
    def latest(cache: Cache) -> Release:
        """Image, modules/ and headers/."""
        suite = debian.suite(cache, parts.BACKPORTS, "arm64")
        native = debian.suite(cache, parts.BACKPORTS)
        meta = suite.package(f"linux-headers-{flavour}")
        headers = suite.package(meta.dependency("linux-headers-"))
        release = headers.name.removeprefix("linux-headers-")
        common = headers.dependency("linux-headers-")

        def unpack(folder: Path) -> None:
            contents = [f"linux-{kind}-{release}" for kind in ("base", "binary", "modules")]
            suite.unpack([*contents, headers.name, common], folder)
            native.unpack(native.with_dependencies([headers.dependency("linux-kbuild-")]), folder)
            _adopt_kbuild(folder)
            parts.relocate_headers(folder / "usr/src" / headers.name, common)
            files.link(folder / "modules", Path("usr/lib/modules") / release)
            files.link(folder / "headers", Path("usr/src") / headers.name)
            _decompress(folder / "modules/vmlinuz", folder / "Image")
            files.remove_tree(folder / "modules/dtb")

        return Release(headers.version, unpack)

    return Part(f"arm64-kernel-{pages}", f"the arm64 kernel with {pages} pages", 450, latest)


BY_PAGES = {"4K": _part("4K", "arm64"), "16K": _part("16K", "arm64-16k")}


def build_module(cache: Cache, pages: str, *options: str) -> None:
    """Bring the driver for one of them up to date."""
    host.install([*host.BUILD_PACKAGES, *host.ARM64_MODULE_PACKAGES])
    kernel = cache.get(BY_PAGES[pages])
    module = project.ARM64.path / f"kernel/{pages}/npu.ko"
    key, stamp = f"{kernel.name} {files.hash_files(driver.sources())}", module.with_suffix(".key")
    if not (module.exists() and stamp.exists() and stamp.read_text() == key):
        driver.build_module(cache, kernel / "headers", module, *options)
        stamp.write_text(key)
