# SPDX-License-Identifier: MIT
"""What npu-vm-ctl, in the guest, can ask of the host."""

import json
import math
import re
import threading
import time
from dataclasses import replace

from . import devices, npus
from .channel import Channel, Kind
from .devices import Devices
from .errors import VmError
from .machine import Machine
from .qmp import Qmp

USAGE = """\
usage: npu-vm-ctl inject FAULTS [DEVICE]       arm faults: NAME[@N[xCOUNT]]+...
       npu-vm-ctl unplug [DEVICE]              remove a device, and wait until it has gone
       npu-vm-ctl plug [DEVICE] [KEY=VALUE,...]
       npu-vm-ctl pause SECONDS                stop the whole machine for a while
       npu-vm-ctl reboot | reset               with or without a shutdown; COMMAND starts again
       npu-vm-ctl qmp JSON                     send a QMP command, if npu-vm has --allow-qmp
DEVICE is npu0 (the default), npu1, ...
example: npu-vm-ctl inject stuck-job@3
"""
_UNPLUG_SECONDS = 300
_NAME = re.compile(r"npu[0-9]+")


class Control:
    def __init__(self, channel: Channel, qmp: Qmp, npus: Devices, machine: Machine) -> None:
        self._channel = channel
        self._qmp = qmp
        self._npus = npus
        self._machine = machine
        self._first = {npu.name: npu for npu in machine.npus}
        self._plugging = threading.Lock()

    def serve(self, request: bytes) -> None:
        """Carry out one request, which may take long, and answer it."""
        ticket, _, rest = request.partition(b"\0")
        try:
            status, text = self._dispatch(rest.decode(errors="replace").split("\0")[1:-1])
        except (VmError, OSError, ValueError, OverflowError) as error:
            status, text = 1, f"npu-vm-ctl: {error}\n"
        if text is not None:
            self._channel.send(Kind.REPLY, ticket + f"\0{status}{text}".encode())

    def _dispatch(self, words: list[str]) -> tuple[int, str | None]:
        """The status, and the text; there is none if the asker will not live to hear it."""
        match words:
            case ["inject", faults, *device] if len(device) <= 1:
                self._npus.inject(self._qmp, self._present(*device), faults)
            case ["unplug", *device] if len(device) <= 1:
                self._unplug(self._present(*device))
            case ["plug", settings] if "=" in settings:
                self._plug("npu0", settings)
            case ["plug", *arguments] if len(arguments) <= 2:
                self._plug(*arguments)
            case ["pause", seconds]:
                self._pause(float(seconds))
            case ["reboot"]:
                self._expect_restart()
                self._channel.send(Kind.REBOOT)
                return 0, None
            case ["reset"]:
                self._expect_restart()
                self._qmp.execute("system_reset")
                return 0, None
            case ["qmp", _] if not self._machine.options.allow_qmp:
                raise VmError("QMP reaches the host's files, so it needs `npu-vm --allow-qmp`")
            case ["qmp", text]:
                return 0, json.dumps(self._qmp.send(json.loads(text))) + "\n"
            case ["--help" | "-h"]:
                return 0, USAGE
            case ["--version"]:
                return 0, f"{self._machine.layout.version}\n"
            case _:
                return 2, USAGE
        return 0, ""

    def _expect_restart(self) -> None:
        # QEMU aborts if it cannot tell a server of the new memory map.
        for device in self._npus.dead():
            self._unplug(device)
        self._qmp.execute("set-action", {"reboot": "reset"})

    def _devices(self) -> list[str]:
        children = self._qmp.execute("qom-list", {"path": "/machine/peripheral"})
        kinds = [f"child<{name}>" for name in devices.TYPES]
        ours = (child["name"] for child in children if child["type"] in kinds)
        return sorted(filter(_NAME.fullmatch, ours))

    def _present(self, device: str = "npu0") -> str:
        if device not in (present := self._devices()):
            raise VmError(f"there is no device {device}; there is {', '.join(present) or 'none'}")
        return device

    def _unplug(self, device: str) -> None:
        if device in self._first and self._first[device].bus == "platform":
            raise VmError(f"{device} is on the platform bus, which has no hot-plug")
        self._qmp.execute("device_del", {"id": device})
        deadline = time.monotonic() + _UNPLUG_SECONDS
        while device in self._devices():
            if time.monotonic() > deadline:
                raise VmError(f"the guest has not let go of {device}")
            time.sleep(0.05)
        with self._plugging:
            if device not in self._devices():
                self._npus.remove(device)

    def _plug(self, device: str = "npu0", settings: str | None = None) -> None:
        if not _NAME.fullmatch(device):
            raise VmError(f"a device is called npu0, npu1, ..., and '{device}' is not")
        npu = npus.parse(self._machine.layout.simulator, device, settings or "")
        if "gdb" in npu.settings:
            raise VmError("gdb= opens a port on the host, so only `npu-vm --npu` can give it")
        if settings is None and (first := self._first.get(device)):
            # The same device again, without the faults that it was born with.
            kept = {key: value for key, value in first.settings.items() if key != "fault"}
            npu = replace(first, settings=kept)
        if npu.bus == "platform":
            raise VmError("the platform bus has no hot-plug")
        with self._plugging:
            if device in self._devices():
                raise VmError(f"{device} is already plugged in")
            try:
                self._qmp.execute("device_add", self._npus.add(npu))
            except VmError:
                self._npus.remove(device)
                raise

    def _pause(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise VmError(f"cannot pause for {seconds} seconds")
        self._qmp.execute("stop")
        try:
            time.sleep(seconds)
        finally:
            self._qmp.execute("cont")
