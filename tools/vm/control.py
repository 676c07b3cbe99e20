# SPDX-License-Identifier: MIT
"""What npu-vm-ctl, in the guest, can ask of the host."""

import json
import math
import re
import time

from .channel import Channel, Kind
from .errors import VmError
from .machine import npu_properties
from .options import Options
from .qmp import Qmp

USAGE = """\
usage: npu-vm-ctl inject FAULTS [DEVICE]       arm faults: NAME[@N[xCOUNT]]+...
       npu-vm-ctl unplug [DEVICE]              remove a device, and wait until it has gone
       npu-vm-ctl plug [DEVICE] [KEY=VALUE,...]
       npu-vm-ctl pause SECONDS                stop the whole machine for a while
       npu-vm-ctl reboot | reset               with or without a shutdown; COMMAND starts again
       npu-vm-ctl qmp JSON                     send a QMP command, if npu-vm has --allow-qmp
DEVICE is npu0 (the default), npu1, ...
"""
_UNPLUG_SECONDS = 300
# QEMU's own properties, such as driver and romfile, reach the host's files.
_PLUG_KEYS = "sram macs clock bandwidth threads simd trace fault vendor-id device-id"


class Control:
    def __init__(self, channel: Channel, qmp: Qmp, options: Options) -> None:
        self._channel = channel
        self._qmp = qmp
        self._allow_qmp = options.allow_qmp
        self._settings = {f"npu{index}": settings for index, settings in enumerate(options.npus)}

    def serve(self, request: bytes) -> None:
        """Carry out one request, which may take long, and answer it."""
        ticket, _, rest = request.partition(b"\0")
        try:
            status, text = self._dispatch(rest.decode(errors="replace").split("\0")[1:-1])
        except (VmError, ValueError, OverflowError) as error:
            status, text = 1, f"npu-vm-ctl: {error}\n"
        if text is not None:
            self._channel.send(Kind.REPLY, ticket + f"\0{status}{text}".encode())

    def _dispatch(self, words: list[str]) -> tuple[int, str | None]:
        """The status, and the text; there is none if the asker will not live to hear it."""
        match words:
            case ["inject", faults, *device] if len(device) <= 1:
                path = self._present(*device)
                self._qmp.execute("qom-set", {"path": path, "property": "fault", "value": faults})
            case ["unplug", *device] if len(device) <= 1:
                self._unplug(self._present(*device))
            case ["plug", settings] if "=" in settings:
                self._plug("npu0", settings)
            case ["plug", *arguments] if len(arguments) <= 2:
                self._plug(*arguments)
            case ["pause", seconds]:
                self._pause(float(seconds))
            case ["reboot"]:
                self._qmp.execute("set-action", {"reboot": "reset"})
                self._channel.send(Kind.REBOOT)
                return 0, None
            case ["reset"]:
                self._qmp.execute("set-action", {"reboot": "reset"})
                self._qmp.execute("system_reset")
                return 0, None
            case ["qmp", _] if not self._allow_qmp:
                raise VmError("QMP reaches the host's files, so it needs `npu-vm --allow-qmp`")
            case ["qmp", text]:
                return 0, json.dumps(self._qmp.send(json.loads(text))) + "\n"
            case ["--help" | "-h"]:
                return 0, USAGE
            case _:
                return 2, USAGE
        return 0, ""

    def _devices(self) -> list[str]:
        children = self._qmp.execute("qom-list", {"path": "/machine/peripheral"})
        return sorted(child["name"] for child in children if child["type"] == "child<npu>")

    def _present(self, device: str = "npu0") -> str:
        if device not in (devices := self._devices()):
            raise VmError(f"there is no device {device}; there is {', '.join(devices) or 'none'}")
        return device

    def _unplug(self, device: str) -> None:
        self._qmp.execute("device_del", {"id": device})
        deadline = time.monotonic() + _UNPLUG_SECONDS
        while device in self._devices():
            if time.monotonic() > deadline:
                raise VmError(f"the guest has not let go of {device}")
            time.sleep(0.05)

    def _plug(self, device: str = "npu0", settings: str | None = None) -> None:
        if not re.fullmatch(r"npu[0-9]+", device):
            raise VmError(f"a device is called npu0, npu1, ..., and '{device}' is not")
        for setting in filter(None, (settings or "").split(",")):
            if (key := setting.partition("=")[0]) not in _PLUG_KEYS.split():
                raise VmError(f"there is no setting '{key}'; there are: {_PLUG_KEYS}")
        if settings is None:
            # The same device again, without the faults that it was born with.
            first = self._settings.get(device, "").split(",")
            settings = ",".join(word for word in first if not word.startswith("fault="))
        properties = npu_properties(device, settings)
        ids = {key: int(value, 0) for key, value in properties.items() if key.endswith("-id")}
        self._qmp.execute("device_add", properties | ids)

    def _pause(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise VmError(f"cannot pause for {seconds} seconds")
        self._qmp.execute("stop")
        try:
            time.sleep(seconds)
        finally:
            self._qmp.execute("cont")
