# SPDX-License-Identifier: MIT
"""A running QEMU, which cannot outlive us, and our ends of its connections."""

import contextlib
import json
import os
import socket
from collections.abc import Sequence

from . import devices, exports, processes
from .machine import Machine

_MAIN_PORT = "npu-vm"


class Qemu:
    def __init__(self, machine: Machine, accelerator: str, more_ports: Sequence[str]) -> None:
        emulator, wanted = machine.emulator, machine.shares.exports()
        self.exports: exports.Exports = (
            exports.InQemu(wanted) if emulator.has_view else exports.Served(wanted)
        )
        self.devices: devices.Devices = (
            devices.BuiltIn() if emulator.has_npu else devices.Served(machine.layout.server)
        )
        pairs = {name: socket.socketpair() for name in ("console", "qmp", _MAIN_PORT, *more_ports)}
        self.console, self.qmp, self.channel, *_ = (ours for ours, _ in pairs.values())
        # Both ends of each, so that they can be drained.
        self.ports = [pairs[name] for name in more_ports]
        theirs = {name: pair[1] for name, pair in pairs.items()} | self.exports.ports
        ports = [_MAIN_PORT, *more_ports, *self.exports.ports]

        with contextlib.ExitStack() as given, contextlib.ExitStack() as on_failure:
            on_failure.callback(self.devices.close)
            for name in pairs.keys() - more_ports:
                given.enter_context(theirs[name])
            image = given.enter_context(open(os.memfd_create("initramfs"), "wb"))
            image.write(machine.initramfs)
            image.flush()

            words = [*emulator.command, "-initrd", f"/proc/self/fd/{image.fileno()}"]
            for name, end in theirs.items():
                words += ["-chardev", f"socket,id={name},fd={end.fileno()}"]
            words += ["-serial", "chardev:console", "-qmp", "chardev:qmp"]
            words += self.exports.arguments
            serial = f"virtio-serial-pci,max_ports={len(ports) + 1}"
            words += machine.arguments(accelerator, [serial, *self.exports.virtio])
            for name in ports:
                words += ["-device", f"virtserialport,chardev={name},name={name}"]
            for npu in machine.npus:
                words += ["-device", json.dumps(self.devices.add(npu))]

            descriptors = [image.fileno(), *(end.fileno() for end in theirs.values())]
            self.process = processes.start(
                words + machine.options.qemu_args, 2, descriptors + self.exports.descriptors
            )
            on_failure.pop_all()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.devices.close()
