# SPDX-License-Identifier: MIT
"""QEMU with our device.

One build tree serves every checkout, and each version of the shim leaves a program of its own
beside it. That program looks for libnpu-sim in ../lib, so a copy of it in a checkout's build/bin
loads that checkout's NPU.
"""

import sys
from pathlib import Path

from . import files, parts, qemu_mmio, shell
from .cache import Cache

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
    paths = [*(files.CHECKOUT / "device/qemu").iterdir(), *(files.CHECKOUT / h for h in headers)]
    return {path.name: path for path in paths}


def _configure(tree: Path, env: shell.Environment) -> None:
    stamp = tree / "build/recipe"
    if stamp.is_file() and stamp.read_text() == _RECIPE:
        return
    devices = "".join(f"CONFIG_{name}=y\n" for name in _DEVICES)
    files.write_if_changed(tree / "source/configs/devices/x86_64-softmmu/npu.mak", devices.encode())
    files.append_once(tree / "source/hw/misc/meson.build", "subdir('npu')")
    # Debian's source comes without the firmware that these two need.
    for folder in ("pc-bios", "tests"):
        files.write_if_changed(tree / "source" / folder / "meson.build", b"")
    files.remove_tree(stamp.parent)
    stamp.parent.mkdir()
    command = ["../source/configure", f"--python={sys.executable}", *_OPTIONS]
    shell.step("configuring QEMU", command, cwd=stamp.parent, env=env)
    stamp.write_text(_RECIPE)


def _build(tree: Path, simulator: Path, program: Path) -> None:
    shim = tree / "source/hw/misc/npu"
    for name, path in _shim_files().items():
        files.copy_if_changed(path, shim / name)
    files.copy_if_changed(simulator, shim / "libnpu-sim.so")
    qemu_mmio.mend(tree / "source")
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
    inputs = _shim_files() | {"mend": Path(qemu_mmio.__file__)}
    program = tree / "programs" / f"{_RECIPE}-{files.hash_files(inputs)}"
    if not program.exists():
        with cache.lock(parts.QEMU.name):
            if not program.exists():
                _build(tree, build / "lib/libnpu-sim.so.1", program)
    files.copy_if_changed(program, build / "bin/npu-qemu")
    for rom in (tree / "roms").iterdir():
        files.copy_if_changed(rom, build / "share/qemu" / rom.name)
