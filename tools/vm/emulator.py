# SPDX-License-Identifier: MIT
"""Which QEMU runs the guest, and whether it can give the guest what is asked for."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import processes
from .architecture import ARM64
from .errors import VmError
from .layout import Layout
from .npus import Npu
from .options import Options


@dataclass(frozen=True)
class Emulator:
    command: list[str]
    has_npu: bool  # or else the NPU comes over vfio-user
    has_view: bool  # or else we serve the files


def _examine(program: Path) -> Emulator:
    command: list[str | Path] = [program, "-machine", "none", "-device", "help"]
    env = processes.own_environment()
    found = subprocess.run(command, env=env, capture_output=True, stdin=subprocess.DEVNULL).stdout
    if b'"npu"' not in found and b'"vfio-user-pci"' not in found:
        raise VmError(f"{program} has no vfio-user-pci device; that takes QEMU 10.1 or later")
    return Emulator([str(program)], b'"npu"' in found, b'"npu-view"' in found)


def _check_buses(options: Options, npus: list[Npu]) -> None:
    if any(npu.bus == "platform" for npu in npus):
        if options.architecture is not ARM64:
            raise VmError("bus=platform needs a device tree, and so --arch arm64")
        if options.iommu:
            raise VmError("bus=platform cannot have --iommu, since QEMU's SMMU is for PCI alone")


def choose(layout: Layout, options: Options, npus: list[Npu]) -> Emulator:
    _check_buses(options, npus)
    architecture = options.architecture
    if options.qemu is None:
        return Emulator([str(layout.qemu(architecture)), "-L", str(layout.roms)], True, True)
    if options.qemu == "stock":
        emulator = _examine(layout.stock_qemu(architecture))
    elif program := shutil.which(options.qemu):
        emulator = _examine(Path(program).absolute())
    else:
        raise VmError(f"--qemu: there is no program {options.qemu}")

    if not emulator.has_npu and any(npu.bus == "platform" for npu in npus):
        raise VmError("bus=platform needs our QEMU, since vfio-user carries only PCI devices")
    if not emulator.has_npu and options.iommu and architecture is ARM64:
        raise VmError("--iommu on arm64 needs our QEMU, since the SMMU refuses a vfio-user device")
    return emulator
