# SPDX-License-Identifier: MIT
"""The initramfs of one run: init, the modules, the firmware, and the plan (guest/plan.hpp)."""

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from .kernel import Kernel
from .layout import Layout
from .options import Options
from .shares import Shares
from .terminal import is_interactive

OWN_FOLDER = "/run/npu-vm"
FIRMWARE_FOLDER = f"{OWN_FOLDER}/firmware"
_DRIVER = f"{OWN_FOLDER}/npu.ko"
_FIRMWARE = f"{FIRMWARE_FOLDER}/npu/npu.bin"
_CONTROL = f"{OWN_FOLDER}/bin/npu-vm-ctl"
_TEMPORARY = f"{OWN_FOLDER}/tmp"
_HOST_NAME = "npu-vm"


class _Archive:
    """cpio's "newc" format."""

    def __init__(self) -> None:
        self.data = bytearray()
        self._folders = {PurePosixPath("/")}

    def add(self, path: str, mode: int, content: bytes = b"") -> None:
        self.add_folder(PurePosixPath(path).parent)
        self._record(path.lstrip("/"), mode, content)

    def add_folder(self, folder: PurePosixPath) -> None:
        if folder not in self._folders:
            self._folders.add(folder)
            self.add(str(folder), stat.S_IFDIR | 0o755)

    def finish(self) -> bytes:
        self._record("TRAILER!!!", 0, b"")
        return bytes(self.data)

    def _record(self, name: str, mode: int, content: bytes) -> None:
        fields = (0, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in (header.encode(), content):
            self.data += part
            self.data += bytes(-len(self.data) % 4)


def _environment(kernel: Kernel, chosen: Mapping[str, str]) -> list[str]:
    variables = {"NPU_DEVICE": "/dev/accel/accel0", "TMPDIR": _TEMPORARY, **chosen}
    variables.pop("NPU_VM_BOOT", None)
    variables |= {
        "PATH": f"{variables.get('PATH', os.defpath)}:/usr/sbin:{os.path.dirname(_CONTROL)}",
        "PWD": os.getcwd(),
        "NPU_VM_KERNEL": kernel.kind,
        "NPU_VM_MODULE": _DRIVER,
        "NPU_VM_FIRMWARE": _FIRMWARE,
    }
    return [f"{name}={value}" for name, value in variables.items()]


def build(
    layout: Layout,
    options: Options,
    kernel: Kernel,
    firmware: Path | None,
    shares: Shares,
    variables: Mapping[str, str],
) -> bytes:
    archive = _Archive()
    file, program = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755
    archive.add(_CONTROL, program, layout.init.read_bytes())
    archive.add("/init", stat.S_IFLNK | 0o777, _CONTROL.encode())
    archive.add(_DRIVER, file, kernel.driver.read_bytes())
    archive.add(f"{OWN_FOLDER}/etc/hostname", file, f"{_HOST_NAME}\n".encode())
    archive.add(f"{OWN_FOLDER}/etc/hosts", file, f"127.0.0.1 localhost {_HOST_NAME}\n".encode())
    archive.add_folder(PurePosixPath(_FIRMWARE).parent)
    if firmware:
        archive.add(_FIRMWARE, file, firmware.read_bytes())
    modules = {f"/modules/{name}.ko": module for name, module in kernel.modules().items()}
    for path, module in modules.items():
        archive.add(path, file, module)

    mask = os.umask(0)
    os.umask(mask)
    plan: dict[str, Iterable[object]] = {
        "modules": modules,
        "host_name": [_HOST_NAME],
        "in_scratch": shares.view.in_scratch(),
        "writable": shares.writable,
        "load_driver": [int(not options.no_load)],
        "command": options.command,
        "environment": _environment(kernel, variables),
        "folder": [Path.cwd()],
        "user": [0 if options.root else os.getuid()],
        "groups": [0] if options.root else [os.getgid(), *os.getgroups()],
        "mask": [mask],
        "terminal": [int(is_interactive())],
        "terminal_stderr": [int(is_interactive() and os.isatty(2))],
    }
    for field, words in plan.items():
        content = os.fsencode("".join(f"{word}\0" for word in words))
        archive.add(f"/plan/{field}", stat.S_IFREG | 0o600, content)
    return archive.finish()
