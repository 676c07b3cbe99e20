# SPDX-License-Identifier: MIT
"""One NPU's settings, as --npu and `npu-vm-ctl plug` give them."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

from .errors import VmError

_IDS = ("vendor-id", "device-id")
_ERROR_SIZE = 512


@dataclass(frozen=True)
class Npu:
    name: str
    bus: str  # pci or platform
    ids: dict[str, int]
    settings: dict[str, str]  # those of libnpu-sim


def _id(key: str, text: str) -> int:
    try:
        if 0 <= (value := int(text, 0)) <= 0xFFFF:
            return value
    except ValueError:
        pass
    raise VmError(f"bad device settings: {key}={text} is not valid: give a number of 16 bits")


def parse(simulator: Path, name: str, text: str) -> Npu:
    """Only the device's own keys get through, since QEMU's others reach the host's files."""
    bus, ids, words = "pci", {}, []
    for word in filter(None, text.split(",")):
        key, _, value = word.partition("=")
        if key == "bus":
            bus = value
        elif key in _IDS:
            ids[key] = _id(key, value)
        else:
            words.append(word)
    if bus not in ("pci", "platform"):
        raise VmError(f"bad device settings: bus={bus} is not valid: give pci or platform")
    if bus == "platform" and ids:
        raise VmError(f"bad device settings: {next(iter(ids))} is for bus=pci")
    if words:
        check = ctypes.CDLL(str(simulator)).npu_sim_check
        check.restype = ctypes.c_bool
        error = ctypes.create_string_buffer(_ERROR_SIZE)
        if not check(",".join(words).encode(errors="replace"), error):
            raise VmError(f"bad device settings: {error.value.decode(errors='replace')}")

    settings: dict[str, str] = {}
    for key, _, value in (word.partition("=") for word in words):
        settings[key] = f"{settings[key]}+{value}" if key == "fault" and key in settings else value
    return Npu(name, bus, ids, settings)
