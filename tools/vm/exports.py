# SPDX-License-Identifier: MIT
"""The two ways in which a guest gets the host's files: from QEMU's npu-view, or from our server.

Either keeps from the guest what its view does not show. QEMU's own 9p server cannot.
"""

import os
import socket
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote_to_bytes

from .file_server.folder import Folder, ViewedFolder, WritableFolder
from .file_server.port import Port
from .qmp import Qmp
from .view import View


class Exports(Protocol):
    arguments: list[str]  # for QEMU
    virtio: list[str]  # devices, for QEMU
    ports: dict[str, socket.socket]  # QEMU's ends of serial ports, by name
    descriptors: list[int]  # others that QEMU needs

    def restart(self) -> None:
        """The guest has booted, and has yet to mount anything."""

    def refused(self, qmp: Qmp) -> list[Path]:
        """The host's files that the guest has lately asked for in vain, the latest first."""

    def refresh(self, qmp: Qmp) -> bool:
        """Follow the views as they are now. Returns whether the guest's caches may be wrong."""


def _store(descriptor: int, view: View) -> None:
    text = os.fsencode("".join(f"{rule.value}{path}\0" for path, rule in view.rules().items()))
    os.pwrite(descriptor, text, 0)
    os.ftruncate(descriptor, len(text))


class InQemu:
    def __init__(self, exports: dict[str, View | Path]) -> None:
        self.arguments: list[str] = []
        self.virtio = [f"virtio-9p-pci,fsdev={tag},mount_tag={tag}" for tag in exports]
        self.ports: dict[str, socket.socket] = {}
        self._views: dict[str, tuple[int, View]] = {}
        for tag, export in exports.items():
            if isinstance(export, View):
                descriptor = os.memfd_create(tag)
                _store(descriptor, export)
                self._views[tag] = descriptor, export
                source = f"rules=/proc/self/fd/{descriptor}"
            else:
                source = f"folder={str(export).replace(',', ',,')}"
            self.arguments += ["-device", f"npu-view,id={tag},{source}"]
        self.descriptors = [descriptor for descriptor, _ in self._views.values()]

    def restart(self) -> None:
        pass

    def refused(self, qmp: Qmp) -> list[Path]:
        uris = qmp.execute("qom-get", {"path": "root", "property": "refused"}).split()
        names = (unquote_to_bytes(uri.removeprefix("file://")) for uri in reversed(uris))
        return [Path(os.fsdecode(name)) for name in names]

    def refresh(self, qmp: Qmp) -> bool:
        stale = False
        for tag, (descriptor, view) in self._views.items():
            _store(descriptor, view)
            stale |= qmp.execute("qom-get", {"path": tag, "property": "stale"})
        return stale


class Served:
    def __init__(self, exports: dict[str, View | Path]) -> None:
        self.arguments: list[str] = []
        self.virtio: list[str] = []
        self.descriptors: list[int] = []
        self._viewed = {
            tag: ViewedFolder(view) for tag, view in exports.items() if isinstance(view, View)
        }
        folders: dict[str, Folder] = {
            tag: WritableFolder(path) for tag, path in exports.items() if isinstance(path, Path)
        }
        self._ports = {tag: Port(folder) for tag, folder in {**self._viewed, **folders}.items()}
        self.ports = {f"npu-vm-{tag}": port.theirs for tag, port in self._ports.items()}

    def restart(self) -> None:
        for port in self._ports.values():
            port.restart()

    def refused(self, qmp: Qmp) -> list[Path]:
        return self._viewed["root"].refused()

    def refresh(self, qmp: Qmp) -> bool:
        return sum(folder.refresh() for folder in self._viewed.values()) > 0
