# SPDX-License-Identifier: MIT
"""Debian's own QEMU, from backports, unpacked with its libraries so that it runs on any host."""

from pathlib import Path

from . import debian, parts
from .cache import Cache, Part, Release


def _part(architecture: str, package: str, program: str) -> Part:
    def latest(cache: Cache) -> Release:
        """bin/, with a script that starts it."""
        suite = debian.suite(cache, parts.BACKPORTS)

        def unpack(folder: Path) -> None:
            suite.unpack(suite.with_dependencies([package]), folder)
            debian.run_with_own_libraries(
                folder / "bin" / program,
                folder / "usr/bin" / program,
                folder,
                'export QEMU_MODULE_DIR="$root/usr/lib/x86_64-linux-gnu/qemu"',
                'set -- -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" "$@"',
            )

        return Release(suite.package(package).version, unpack)

    return Part(f"stock-qemu-{architecture}", f"Debian's {program}", 250, latest)


BY_ARCHITECTURE = {
    "x86_64": _part("x86_64", "qemu-system-x86", "qemu-system-x86_64"),
    "arm64": _part("arm64", "qemu-system-arm", "qemu-system-aarch64"),
}
