# SPDX-License-Identifier: MIT
"""Debian's arm64 libraries, unpacked so that the host needs no second architecture."""

from pathlib import Path

from . import debian, files, host
from .cache import Cache, Part, Release

# The cross compiler has its own.
_WITH_THE_COMPILER = ("libc6", "libc-dev", "libgcc", "libstdc++")
_WANTED = (*host.LIBRARIES.split(), "libcap-dev")


def _with_dependencies(suite: debian.Suite) -> list[str]:
    names = list(_WANTED)
    for name in names:
        for needed in suite.package(name).depends:
            # libdrm-dev also asks for the library of each GPU.
            is_library = needed.startswith(("lib", "zlib")) and not needed.startswith("libdrm-")
            if is_library and not needed.startswith(_WITH_THE_COMPILER) and needed not in names:
                names.append(needed)
    return names


def _libraries(cache: Cache) -> Release:
    suite = debian.suite(cache, debian.host_suite(), "arm64")
    names = _with_dependencies(suite)

    def unpack(folder: Path) -> None:
        suite.unpack(names, folder)
        for path in folder.rglob("*.so"):
            if path.is_symlink() and (target := path.readlink()).is_absolute():
                up = "../" * (len(path.relative_to(folder).parts) - 1)
                files.link(path, up / target.relative_to("/"))

    versions = " ".join(suite.package(name).version for name in names)
    return Release(f"{files.short_hash(versions.encode())}-{_RECIPE}", unpack)


_RECIPE = files.short_hash(" ".join((debian.host_suite(), *_WANTED)).encode())
LIBRARIES = Part("arm64", "the arm64 libraries", 130, _libraries, pinned=_RECIPE)
