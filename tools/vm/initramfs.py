# SPDX-License-Identifier: MIT
"""The initramfs of one run: init, the modules, the firmware, and the plan (guest/plan.hpp)."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from .kernel import Kernel
from .options import Options
from .shares import Shares

_OWN_FOLDER = "/run/npu-vm"
FIRMWARE_FOLDER = f"{_OWN_FOLDER}/firmware"
DRIVER = f"{_OWN_FOLDER}/npu.ko"
FIRMWARE = f"{FIRMWARE_FOLDER}/npu/npu.bin"
PROGRAMS = f"{_OWN_FOLDER}/bin"
KEEPER = f"{_OWN_FOLDER}/npu-vm-keep"
TEMPORARY = f"{_OWN_FOLDER}/tmp"
_CONTROL = f"{PROGRAMS}/npu-vm-ctl"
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


def build(
    init: Path,
    options: Options,
    kernel: Kernel,
    firmware: Path | None,
    shares: Shares,
    file_ports: bool,
) -> bytes:
    archive = _Archive()
    file, program = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755
    archive.add(_CONTROL, program, init.read_bytes())
    for link in ("/init", KEEPER):
        archive.add(link, stat.S_IFLNK | 0o777, _CONTROL.encode())
    archive.add(DRIVER, file, kernel.driver.read_bytes())
    settings = {"hostname": _HOST_NAME, "hosts": f"127.0.0.1 localhost {_HOST_NAME}"}
    if options.net:
        settings["resolv.conf"] = "nameserver 10.0.2.3"
    for name, line in settings.items():
        archive.add(f"{_OWN_FOLDER}/etc/{name}", file, f"{line}\n".encode())
    archive.add_folder(PurePosixPath(FIRMWARE).parent)
    if firmware:
        archive.add(FIRMWARE, file, firmware.read_bytes())
    extras = ["virtio_net"] * options.has_network + ["9pnet_fd"] * file_ports
    modules = {f"/modules/{name}.ko": module for name, module in kernel.modules(extras).items()}
    for path, module in modules.items():
        archive.add(path, file, module)

    plan: dict[str, Iterable[object]] = {
        "modules": modules,
        "host_name": [_HOST_NAME],
        "in_scratch": shares.view.in_scratch(),
        "writable": shares.writable,
        "layers": shares.layers,
        "file_ports": [int(file_ports)],
        "network": [int(options.has_network)],
        "load_driver": [int(not options.no_load)],
        "user": [0 if options.root else os.getuid()],
        "group": [0 if options.root else os.getgid()],
    }
    for field, words in plan.items():
        content = os.fsencode("".join(f"{word}\0" for word in words))
        archive.add(f"/plan/{field}", stat.S_IFREG | 0o600, content)
    return archive.finish()
