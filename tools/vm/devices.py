# SPDX-License-Identifier: MIT
"""The two ways in which QEMU gets an NPU: built in, or from npu-vfio-user."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Protocol

from . import processes
from .errors import VmError
from .npus import Npu
from .qmp import Qmp

TYPES = ("npu", "npu-platform", "vfio-user-pci")


class Devices(Protocol):
    def add(self, npu: Npu) -> dict[str, object]:
        """Get ready for a device that QEMU does not have. Returns the properties to add it with."""

    def remove(self, name: str) -> None:
        """QEMU no longer has it."""

    def inject(self, qmp: Qmp, name: str, faults: str) -> None: ...

    def dead(self) -> list[str]:
        """Those whose server has ended."""

    def close(self) -> None: ...


def _place(npu: Npu) -> dict[str, object]:
    return {"id": npu.name} | ({"bus": f"{npu.name}-port"} if npu.bus == "pci" else {})


class BuiltIn:
    def add(self, npu: Npu) -> dict[str, object]:
        driver = "npu" if npu.bus == "pci" else "npu-platform"
        return {"driver": driver, **_place(npu), **npu.ids, **npu.settings}

    def remove(self, name: str) -> None:
        pass

    def inject(self, qmp: Qmp, name: str, faults: str) -> None:
        qmp.execute("qom-set", {"path": name, "property": "fault", "value": faults})

    def dead(self) -> list[str]:
        return []

    def close(self) -> None:
        pass


class Served:
    """A server for each device."""

    def __init__(self, program: Path) -> None:
        self._program = program
        # TMPDIR may be too long for a socket's path.
        self._folder = Path(tempfile.mkdtemp(prefix="npu-vfio-", dir="/tmp"))
        self._servers: dict[str, subprocess.Popen[bytes]] = {}

    def add(self, npu: Npu) -> dict[str, object]:
        self.remove(npu.name)
        socket = self._folder / npu.name
        settings = ",".join(f"{key}={value}" for key, value in npu.settings.items())
        command: list[str | Path] = [self._program, "--socket", socket, "--npu", settings]
        server = self._servers[npu.name] = processes.start(command, subprocess.PIPE)
        if not server.stdout or not server.stdout.readline():
            raise VmError(f"the server of {npu.name} did not start")
        return {
            "driver": "vfio-user-pci",
            "socket": {"type": "unix", "path": str(socket)},
            **_place(npu),
            **{f"x-pci-{key}": value for key, value in npu.ids.items()},
        }

    def remove(self, name: str) -> None:
        if server := self._servers.pop(name, None):
            server.kill()
            server.communicate()

    def inject(self, qmp: Qmp, name: str, faults: str) -> None:
        result = subprocess.run(
            [self._program, "--socket", self._folder / name, "--inject", faults],
            env=processes.own_environment(),
            capture_output=True,
            errors="replace",
        )
        if result.returncode != 0:
            raise VmError(result.stderr.removeprefix("npu-vfio-user: ").strip())

    def dead(self) -> list[str]:
        return [name for name, server in list(self._servers.items()) if server.poll() is not None]

    def close(self) -> None:
        for name in list(self._servers):
            self.remove(name)
        shutil.rmtree(self._folder, ignore_errors=True)
