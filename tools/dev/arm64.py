# SPDX-License-Identifier: MIT
"""Debian's arm64 packages, unpacked so that the host needs no second architecture."""

import shutil
from pathlib import Path

from . import debian, files, host, parts, project, shell
from .cache import Cache, Part, Release

# The cross compiler has its own.
_WITH_THE_COMPILER = ("libc6", "libc-dev", "libgcc", "libstdc++")
_WANTED = (*host.LIBRARIES.split(), "libcap-dev")
_PROGRAMS = """
    base-passwd bash coreutils dash diffutils findutils grep gzip hostname kmod libc-bin libstdc++6
    mawk mount ncurses-base procps sed tar util-linux
"""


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


def _root(cache: Cache) -> Release:
    """A small system. No package's scripts are run, so this does the little that they would."""
    suite = debian.suite(cache, debian.host_suite(), "arm64")
    libraries = [name for name in _with_dependencies(suite) if not name.endswith("-dev")]
    names = suite.with_dependencies([*_PROGRAMS.split(), *libraries])

    def unpack(folder: Path) -> None:
        suite.unpack(names, folder)
        for name in ("bin", "lib", "sbin"):
            if (old := folder / name).is_dir() and not old.is_symlink():
                shell.output(["cp", "--archive", "--remove-destination", old, folder / "usr"])
                shutil.rmtree(old)
            files.link(old, Path("usr") / name)
        for name in ("doc", "info", "locale", "man"):
            files.remove_tree(folder / "usr/share" / name)
        files.link(folder / "usr/bin/awk", Path("mawk"))
        for name in ("passwd", "group"):
            shutil.copy(folder / f"usr/share/base-passwd/{name}.master", folder / "etc" / name)
        for name in ("hostname", "hosts", "resolv.conf"):
            (folder / "etc" / name).touch()

    versions = " ".join(suite.package(name).version for name in names)
    return Release(f"{files.short_hash(versions.encode())}-{_RECIPE}", unpack)


_RECIPE = files.short_hash(" ".join((debian.host_suite(), *_WANTED)).encode())
LIBRARIES = Part("arm64", "the arm64 libraries", 130, _libraries, pinned=_RECIPE)
ROOT = Part("arm64-root", "the arm64 guest's system", 120, _root, pinned=_RECIPE)


def build(cache: Cache, *targets: str) -> None:
    host.install([*host.BUILD_PACKAGES, *host.ARM64_PACKAGES])
    for part in (parts.HIGHWAY, LIBRARIES):
        cache.get(part)
    with files.lock(project.ARM64.path / "arm64.lock"):
        if not (project.ARM64.path / "build.ninja").exists():
            project.ARM64.configure(cache)
        project.ARM64.build_if_needed(*targets)


def build_root(cache: Cache) -> None:
    """Fetch the system, and install what goes over it in root/ of the build folder."""
    cache.get(ROOT)
    build(cache, "npu")
    folder = project.ARM64.path
    with files.lock(folder / "arm64.lock"):
        for component in ("library", "tools"):
            place: shell.Command = ["--prefix", folder / "root/usr", "--component", component]
            shell.output(["cmake", "--install", folder, *place])
