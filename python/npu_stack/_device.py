# SPDX-License-Identifier: MIT
"""Devices and their counters."""

import functools
import os
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class DeviceInfo:
    name: str  # "sim" or the node's path
    firmware_version: str
    command_set_version: int
    macs_per_cycle: int
    sram_bytes: int
    clock_hz: int
    bandwidth_bytes_per_second: int


@dataclass(frozen=True)
class Counters:
    """Totals since the device was opened, for this client's work alone."""

    jobs: int
    modelled_cycles: int
    macs: int
    bytes_read: int
    bytes_written: int
    memory_used: int  # now
    memory_reserved: int  # now


class Device:
    """A client of an NPU, with its own address space and counters.

    `spec` is "auto", "sim", "sim:KEY=VALUE,..." or a node's path. Without one, NPU_DEVICE decides.
    """

    def __init__(self, spec: str | os.PathLike[str] = "") -> None:
        self._native = _native.Device(os.fspath(spec))
        self.info = self._native.info()

    def counters(self) -> Counters:
        return self._native.counters()

    @property
    def handle(self) -> int:
        """The address of the `npu_device`, which lives as long as this object."""
        return self._native.handle()

    def __repr__(self) -> str:
        return f"<npu_stack.Device {self.info.name}>"


@functools.cache
def default_device() -> Device:
    """The device of each model that is given none. It is opened when first asked for."""
    return Device()


os.register_at_fork(after_in_child=default_device.cache_clear)
