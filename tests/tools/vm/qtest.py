# SPDX-License-Identifier: MIT
"""A QEMU without a CPU, whose bus the test drives by hand."""

import json
import socket
import subprocess

from vm_support import BUILD, PATIENCE

QEMU = [BUILD / "bin/npu-qemu", "-nodefaults", "-display", "none", "-m", "64M"]
SLOT = 4
BAR = 0xE000_0000


class Machine:
    def __init__(self, *devices):
        ours, theirs = zip(socket.socketpair(), socket.socketpair(), strict=True)
        descriptors = [end.fileno() for end in theirs]
        command = [*QEMU, "-machine", "q35", "-accel", "qtest", "-qtest-log", "none"]
        command += ["-chardev", f"socket,id=bus,fd={descriptors[0]}", "-qtest", "chardev:bus"]
        command += ["-chardev", f"socket,id=qmp,fd={descriptors[1]}", "-mon", "qmp,mode=control"]
        for device in devices:
            command += ["-device", device]
        self.process = subprocess.Popen(command, pass_fds=descriptors)
        for end in theirs:
            end.close()
        for end in ours:
            end.settimeout(PATIENCE)
        self._bus, self._qmp = (end.makefile("rw") for end in ours)
        self.qmp("qmp_capabilities")

    def qmp(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._qmp, flush=True)
        replies = map(json.loads, self._qmp)
        return next(reply for reply in replies if "return" in reply or "error" in reply)

    def bus(self, *words):
        print(*words, file=self._bus, flush=True)
        status, *value = self._bus.readline().split()
        assert status == "OK"
        return int(value[0], 16) if value else None

    def store(self, address, data):
        self.bus("write", address, len(data), f"0x{data.hex()}")

    def config(self, offset, value=None):
        """Read or write an aligned word of the device's configuration space."""
        self.bus("outl", 0xCF8, 0x8000_0000 | SLOT << 11 | offset)
        return self.bus("inl", 0xCFC) if value is None else self.bus("outl", 0xCFC, value)

    def capabilities(self):
        found, offset = {}, self.config(0x34) & 0xFF
        while offset:
            header = self.config(offset)
            found[header & 0xFF], offset = offset, header >> 8 & 0xFF
        return found

    def register(self, offset, value=None):
        if value is None:
            return self.bus("readl", BAR + offset)
        return self.bus("writel", BAR + offset, value)
