# SPDX-License-Identifier: MIT
"""QEMU with our device.

One build tree serves every checkout, and each version of the shim and the patches leaves a program
of its own beside it. That program looks for libnpu-sim in ../lib, so a copy of it in a checkout's
build/bin loads that checkout's NPU.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from . import files, parts, patches, shell
from .cache import Cache
from .shell import DevError

_SHIM = files.CHECKOUT / "device/qemu"
_DEVICES = "PCIE_PORT VIRTIO_PCI VIRTIO_9P VIRTIO_SERIAL VIRTIO_BLK VIRTIO_NET"
_OPTIONS = (
    "--without-default-features",
    "--without-default-devices",
    "--enable-tcg",
    "--enable-virtfs",
    "--enable-attr",
    "--enable-slirp",
    "--enable-relocatable",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-debug-info",
    "--disable-werror",
)
_PROGRAMS_KEPT = 8


@dataclass(frozen=True)
class Target:
    name: str  # QEMU's
    program: str  # ours
    devices: str
    option: str

    @property
    def configuration(self) -> bytes:
        names = f"{self.devices} {_DEVICES}".split()
        return "".join(f"CONFIG_{name}=y\n" for name in names).encode()

    @property
    def options(self) -> list[str]:
        chosen = [f"--target-list={self.name}-softmmu", f"--with-devices-{self.name}=npu"]
        return [*chosen, *_OPTIONS, self.option]

    @property
    def recipe(self) -> str:
        return files.short_hash(self.configuration, " ".join(self.options).encode())


X86_64 = Target("x86_64", "npu-qemu", "Q35 VTD", "--enable-kvm")
AARCH64 = Target("aarch64", "npu-qemu-aarch64", "ARM_VIRT", "--enable-fdt=system")


def _shim_files() -> dict[str, Path]:
    shared = (f"include/hw/{name}.h" for name in ("pci_ids", "platform", "registers", "types"))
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
    for target in (X86_64, AARCH64):
        place = source / f"configs/devices/{target.name}-softmmu/npu.mak"
        files.write_if_changed(place, target.configuration)
    # Debian's source comes without the firmware that these two need.
    for folder in ("pc-bios", "tests"):
        files.write_if_changed(source / folder / "meson.build", b"")


def _configure(folder: Path, target: Target, env: shell.Environment) -> None:
    stamp = folder / "recipe"
    if stamp.is_file() and stamp.read_text() == target.recipe:
        return
    files.remove_tree(folder)
    folder.mkdir()
    command = ["../source/configure", f"--python={sys.executable}", *target.options]
    shell.step("configuring QEMU", command, cwd=folder, env=env)
    stamp.write_text(target.recipe)


def _build(cache: Cache, tree: Path, target: Target, simulator: Path, program: Path) -> None:
    series = list(_patch_files().values())
    with patches.applied(_pristine(cache, tree), series, tree / "source") as draft:
        _add_device(draft, simulator)
    folder, env = tree / f"build-{target.name}", {"PYTHONPATH": str(tree / "python")}
    _configure(folder, target, env)
    name = f"qemu-system-{target.name}"
    title = f"building QEMU for {target.name} (a few minutes the first time)"
    shell.step(title, ["ninja", f"-j{shell.JOBS}", name], cwd=folder, env=env)
    files.copy_if_changed(folder / name, program)
    newest_first = sorted(program.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
    for old in newest_first[_PROGRAMS_KEPT:]:
        old.unlink()


def install(cache: Cache, tree: Path, build: Path, target: Target = X86_64) -> None:
    """Put our QEMU and its ROMs into a build folder in which libnpu-sim has been built."""
    inputs = _shim_files() | _patch_files()
    program = tree / "programs" / f"{target.recipe}-{files.hash_files(inputs)}"
    if not program.exists():
        with cache.lock(parts.QEMU.name):
            if not program.exists():
                _build(cache, tree, target, build / "lib/libnpu-sim.so.1", program)
    files.copy_if_changed(program, build / "bin" / target.program)
    for rom in (tree / "roms").iterdir():
        files.copy_if_changed(rom, build / "share/qemu" / rom.name)
