# SPDX-License-Identifier: MIT
"""torch.npu. A process has one device, which NPU_DEVICE chooses, with one stream."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import torch

from .. import Counters, Device, Error
from . import programs
from .fallback import FallbackError, FallbackWarning, fallbacks, strict

__all__ = [
    "FallbackError",
    "FallbackWarning",
    "counters",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "fallbacks",
    "get_device_name",
    "get_rng_state",
    "initial_seed",
    "is_available",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "memory_allocated",
    "memory_reserved",
    "programs_compiled",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "stream",
    "strict",
    "synchronize",
]

Which: TypeAlias = torch.device | str | int | None


@functools.cache
def is_available() -> bool:
    """Whether the device can be opened. If not, making a tensor on it says why."""
    if is_initialized():
        return True
    try:
        Device()
    except Error:
        return False
    return True


def is_initialized() -> bool:
    return bool(torch._C._accelerator_isAllocatorInitialized())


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


def current_stream(device: Which = None) -> torch.Stream:
    return torch.accelerator.current_stream(device)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """There is no other to change to. torch.distributed.checkpoint calls this for any tensors."""
    yield


def get_device_name(device: Which = None) -> str:
    """The node's path, or "sim"."""
    return str(torch.ops.npu_stack.describe()[0])


def synchronize(device: Which = None) -> None:
    """Waits for every job, and raises if one failed."""
    torch.accelerator.synchronize(device)


def counters() -> Counters:
    """The device's totals, once every job has ended."""
    synchronize()
    return Counters(*torch.ops.npu_stack.describe()[1])


def programs_compiled() -> int:
    return programs.count


def memory_allocated(device: Which = None) -> int:
    """The bytes in tensors."""
    return int(torch.accelerator.memory_allocated(device))


def max_memory_allocated(device: Which = None) -> int:
    return int(torch.accelerator.max_memory_allocated(device))


def reset_peak_memory_stats(device: Which = None) -> None:
    if is_initialized():
        torch.accelerator.reset_peak_memory_stats(device)


def memory_reserved(device: Which = None) -> int:
    """The bytes taken from the system, for tensors, freed blocks and programs."""
    return int(torch.accelerator.memory_reserved(device))


def empty_cache() -> None:
    torch.accelerator.empty_cache()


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


# PyTorch calls the rest. There is no autocast.


def _is_in_bad_fork() -> bool:
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    return []
