# SPDX-License-Identifier: MIT
"""torch.npu. A process has one device, which NPU_DEVICE chooses, with one stream."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import torch

from .. import Counters, Device, DeviceInfo, Error
from . import programs
from .fallback import FallbackError, FallbackWarning, fallbacks, strict
from .memory import (
    Which,
    empty_cache,
    is_initialized,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
)
from .streams import Event, Stream, current_stream, default_stream, set_stream, stream, synchronize

__all__ = [
    "Event",
    "FallbackError",
    "FallbackWarning",
    "Stream",
    "counters",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "fallbacks",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "programs_compiled",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "strict",
    "synchronize",
]


def is_available() -> bool:
    """Whether the device can be opened. If not, making a tensor on it says why."""
    return _can_open()


# What torch.compiler.assume_constant_result() does, without the seconds of importing Dynamo.
is_available._dynamo_marked_constant = True  # type: ignore[attr-defined]


@functools.cache
def _can_open() -> bool:
    if is_initialized():
        return True
    try:
        Device()
    except Error:
        return False
    return True


def device_count() -> int:
    return int(is_available())


def current_device() -> int:
    return 0


def set_device(device: Which) -> None:
    index = device if isinstance(device, int | None) else torch.device(device).index
    if index is not None and index > 0:
        raise RuntimeError(f"there is no NPU {index}: a process has one, which NPU_DEVICE chooses")


@contextmanager
def device(device: Which) -> Iterator[None]:
    set_device(device)
    yield


def get_device_name(device: Which = None) -> str:
    """The node's path, or "sim"."""
    set_device(device)
    return str(torch.ops.npu_stack.describe()[0])


@dataclass(frozen=True)
class DeviceProperties(DeviceInfo):
    total_memory: int  # the system's

    @property
    def multi_processor_count(self) -> int:
        """CUDA's name for its cores."""
        return self.kernel_cores


def get_device_properties(device: Which = None) -> DeviceProperties:
    set_device(device)
    info = Device(torch.ops.npu_stack.share()).info
    return DeviceProperties(**asdict(info), total_memory=mem_get_info()[1])


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def counters() -> Counters:
    """The device's totals, once every job has ended."""
    synchronize()
    return Counters(*torch.ops.npu_stack.describe()[1])


def programs_compiled() -> int:
    return programs.count


# Random numbers come from the CPU's generator, so a seed gives the same ones on both devices.


def manual_seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


def seed() -> None:
    torch.default_generator.seed()


def initial_seed() -> int:
    return int(torch.initial_seed())


manual_seed_all = manual_seed
seed_all = seed


def get_rng_state(device: Which = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(state: torch.Tensor, device: Which = None) -> None:
    torch.set_rng_state(state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(states: Iterable[torch.Tensor]) -> None:
    for state in states:
        set_rng_state(state)


# PyTorch calls the rest.


def _is_in_bad_fork() -> bool:
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]
