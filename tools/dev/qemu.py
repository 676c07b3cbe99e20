# SPDX-License-Identifier: MIT
"""QEMU with our device.

One build tree serves every checkout, and each version of the shim and the patches leaves a program
of its own beside it. That program looks for libnpu-sim in ../lib, so a copy of it in a checkout's
build/bin loads that checkout's NPU.
"""

import sys
from pathlib import Path

from . import files, parts, patches, shell
from .cache import Cache
from .shell import DevError

_SHIM = files.CHECKOUT / "device/qemu"
_TARGET = "qemu-system-x86_64"
_DEVICES = (
    "Q35",
    "PCIE_PORT",
    "VTD",
    "VIRTIO_PCI",
    "VIRTIO_9P",
    "VIRTIO_SERIAL",
    "VIRTIO_BLK",
    "VIRTIO_NET",
)
_OPTIONS = (
    "--target-list=x86_64-softmmu",
    "--without-default-features",
    "--without-default-devices",
    "--with-devices-x86_64=npu",
    "--enable-tcg",
    "--enable-kvm",
    "--enable-virtfs",
    "--enable-attr",
    "--enable-relocatable",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-debug-info",
    "--disable-werror",
)
_RECIPE = files.short_hash(" ".join(_DEVICES + _OPTIONS).encode())
_PROGRAMS_KEPT = 8


def _shim_files() -> dict[str, Path]:
    shared = (f"include/hw/{name}.h" for name in ("pci_ids", "registers", "types"))
    headers = ("device/sim/include/npu_sim.h", *shared)
    paths = [*_SHIM.iterdir(), *(files.CHECKOUT / header for header in headers)]
    return {path.name: path for path in paths if path.is_file()}


def _patch_files() -> dict[str, Path]:
    return {path.name: path for path in sorted(_SHIM.glob("patches/*.patch"))}


def _pristine(cache: Cache, tree: Path) -> Path:
    """If this folder is missing it is fetched, since source/ may have edits anywhere."""
    folder = tree / "pristine"
    if not folder.is_dir():
        version = (tree / "built-using").read_text().removeprefix("qemu (= ").partition(")")[0]
        partial = tree / "pristine.partial"
        files.remove_tree(partial)
        try:
            parts.unpack_qemu_source(cache, version, partial)
        except DevError as error:
            raise DevError(
                f"the cache has no pristine source of QEMU {version}, and it cannot be fetched. "
                f"If Debian has replaced that version, run ./dev update.\n{error}"
            ) from error
        partial.rename(folder)
    return folder


def _add_device(source: Path, simulator: Path) -> None:
    for name, path in (_shim_files() | {"libnpu-sim.so": simulator}).items():
        files.copy_if_changed(path, source / "hw/misc/npu" / name)
    files.append_once(source / "hw/misc/meson.build", "subdir('npu')")
    devices = "".join(f"CONFIG_{name}=y\n" for name in _DEVICES)
    files.write_if_changed(source / "configs/devices/x86_64-softmmu/npu.mak", devices.encode())
    # Debian's source comes without the firmware that these two need.
    for folder in ("pc-bios", "tests"):
        files.write_if_changed(source / folder / "meson.build", b"")


def _configure(tree: Path, env: shell.Environment) -> None:
    stamp = tree / "build/recipe"
    if stamp.is_file() and stamp.read_text() == _RECIPE:
        return
    files.remove_tree(stamp.parent)
    stamp.parent.mkdir()
    command = ["../source/configure", f"--python={sys.executable}", *_OPTIONS]
    shell.step("configuring QEMU", command, cwd=stamp.parent, env=env)
    stamp.write_text(_RECIPE)


def _build(cache: Cache, tree: Path, simulator: Path, program: Path) -> None:
    series = list(_patch_files().values())
    with patches.applied(_pristine(cache, tree), series, tree / "source") as draft:
        _add_device(draft, simulator)
    env = {"PYTHONPATH": str(tree / "python")}
    _configure(tree, env)
    command = ["ninja", f"-j{shell.JOBS}", _TARGET]
    shell.step(
        "building QEMU (about 4 minutes the first time)", command, cwd=tree / "build", env=env
    )
    files.copy_if_changed(tree / "build" / _TARGET, program)
    newest_first = sorted(program.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
    for old in newest_first[_PROGRAMS_KEPT:]:
        old.unlink()


def install(cache: Cache, tree: Path, build: Path) -> None:
    """Put npu-qemu and its ROMs into a build folder in which libnpu-sim has been built."""
    inputs = _shim_files() | _patch_files()
    program = tree / "programs" / f"{_RECIPE}-{files.hash_files(inputs)}"
    if not program.exists():
        with cache.lock(parts.QEMU.name):
            if not program.exists():
                _build(cache, tree, build / "lib/libnpu-sim.so.1", program)
    files.copy_if_changed(program, build / "bin/npu-qemu")
    for rom in (tree / "roms").iterdir():
        files.copy_if_changed(rom, build / "share/qemu" / rom.name)
