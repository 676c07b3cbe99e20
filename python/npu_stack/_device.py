# SPDX-License-Identifier: MIT
"""Devices and their counters."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._tensors import Array


@dataclass(frozen=True)
class DeviceInfo:
    name: str  # "sim" or the node's path
    firmware_version: str
    command_set_version: int
    macs_per_cycle: int
    sram_bytes: int
    clock_hz: int
    bandwidth_bytes_per_second: int
    kernel_cores: int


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

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> Array:
        """An array in the device's memory, which a plug-in on this device uses without a copy."""
        like = np.broadcast_to(np.empty((), dtype), shape)
        if like.dtype.hasobject:
            raise TypeError("the device's memory cannot hold Python's objects")
        return np.asarray(_Memory(self, like))

    def share(self) -> str:
        """A `spec` by which a plug-in in this process uses this client's memory and counters."""
        return self._native.share()

    @property
    def handle(self) -> int:
        """The address of the `npu_device`, which lives as long as this object."""
        return self._native.handle()

    def __repr__(self) -> str:
        return f"<npu_stack.Device {self.info.name}>"


class _Memory:
    """A buffer, as NumPy takes it. The arrays over it keep it alive."""

    def __init__(self, device: Device, like: Array) -> None:
        self._buffer = _native.Buffer(device._native, max(like.nbytes, 1))
        place = {"data": (self._buffer.address(), False), "strides": None}
        self.__array_interface__ = like.__array_interface__ | place


@functools.cache
def default_device() -> Device:
    """The device of each model that is given none. It is opened when first asked for."""
    return Device()


os.register_at_fork(after_in_child=default_device.cache_clear)
