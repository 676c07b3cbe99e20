# SPDX-License-Identifier: MIT
"""./dev package: Debian's own tools, on a copy of the checkout with packaging/debian on top."""

import email.utils
import os
import re
import shutil
from pathlib import Path

from . import commands, debian, disk_image, files, host, parts, shell
from .cache import Cache
from .frameworks import litert, onnxruntime
from .shell import say

RESULTS = files.BUILD / "package"
SOURCES = (
    "CMakeLists.txt Kbuild cmake device firmware include kernel packaging plugins sdk tools umd"
)


def _copy_sources(tree: Path) -> None:
    """Unchanged files keep their times, so a second build compiles only what has changed."""
    for name in SOURCES.split():
        top = files.CHECKOUT / name
        wanted = {
            tree / path.relative_to(files.CHECKOUT): path
            for path in (top, *top.rglob("*"))
            if path.is_file() and "__pycache__" not in path.parts
        }
        for path in (tree / name).rglob("*"):
            if path.is_file() and path not in wanted:
                path.unlink()
        for place, path in wanted.items():
            files.copy_if_changed(path, place)


def _add_debian_folder(tree: Path) -> None:
    files.remove_tree(tree / "debian")
    shutil.copytree(files.CHECKOUT / "packaging/debian", tree / "debian")
    control = (tree / "debian/control").read_text()
    maintainer = re.findall(r"^Maintainer: (.*)$", control, re.MULTILINE)[0]
    date = email.utils.formatdate(int(os.environ.get("SOURCE_DATE_EPOCH", 0)) or None, True)
    (tree / "debian/changelog").write_text(
        f"npu-stack ({files.version()}) {debian.host_suite()}; urgency=medium\n\n"
        f"  * Built from the project's source.\n\n -- {maintainer}  {date}\n"
    )


def stage(tree: Path) -> None:
    """Make `tree` a source package's folder, in which dpkg-buildpackage can run."""
    _copy_sources(tree)
    _add_debian_folder(tree)


def _build(cache: Cache) -> list[Path]:
    # debhelper quotes no path.
    work = RESULTS / "work"
    if not files.is_plain(work):
        work = cache.store / "stages" / files.short_hash(bytes(work))
    tree = work / "npu-stack"
    stage(tree)
    for path in work.glob("*.deb"):
        path.unlink()

    bundled = (cache.get(part) / "built-using" for part in (parts.STOCK_KERNEL, parts.QEMU))
    env = {
        "NPU_SETUP_CACHE": str(cache.root),
        "NPU_BUILT_USING": ", ".join(path.read_text() for path in bundled),
    }
    # Debugging symbols double the time, and nobody who runs this has asked for them.
    if "DEB_BUILD_OPTIONS" not in os.environ:
        env |= {"DEB_BUILD_OPTIONS": "noautodbgsym terse", "DEB_CXXFLAGS_STRIP": "-g"}
    command = ["dpkg-buildpackage", "--build=binary", "--no-sign", "--no-pre-clean"]
    shell.step("building the packages", [*command, f"-j{shell.JOBS}"], cwd=tree, env=env)

    RESULTS.mkdir(parents=True, exist_ok=True)
    for path in RESULTS.glob("*.deb"):
        path.unlink()
    return [Path(shutil.move(path, RESULTS)) for path in sorted(work.glob("*.deb"))]


def run(cache: Cache, image: bool) -> int:
    tools = [*host.DEB_PACKAGES, *(host.IMAGE_PACKAGES if image else ())]
    commands.fetch(cache, tools, litert.HEADERS, onnxruntime.HEADERS)
    with files.lock(RESULTS / "lock"):
        packages = _build(cache)
        say(f"{RESULTS} has {', '.join(path.name for path in packages)}")
        if image:
            disk_image.build(packages, RESULTS)
            say("and npu.img, vmlinuz and initrd.img; docs/guides/installing.md boots them")
    return 0
