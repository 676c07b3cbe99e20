# SPDX-License-Identifier: MIT
"""The part of torch.npu that tells of memory. The device's memory is the system's."""

from typing import Any, TypeAlias

import torch

Which: TypeAlias = torch.device | str | int | None


def is_initialized() -> bool:
    return bool(torch._C._accelerator_isAllocatorInitialized())


def memory_allocated(device: Which = None) -> int:
    """The bytes in tensors."""
    return int(torch.accelerator.memory_allocated(device))


def max_memory_allocated(device: Which = None) -> int:
    return int(torch.accelerator.max_memory_allocated(device))


def memory_reserved(device: Which = None) -> int:
    """The bytes taken from the system, for tensors, freed blocks and programs."""
    return int(torch.accelerator.memory_reserved(device))


def max_memory_reserved(device: Which = None) -> int:
    return int(torch.accelerator.max_memory_reserved(device))


def memory_stats(device: Which = None) -> dict[str, Any]:
    """By CUDA's names. It is empty until the device is opened."""
    return dict(torch.accelerator.memory_stats(device))


def reset_peak_memory_stats(device: Which = None) -> None:
    if is_initialized():
        torch.accelerator.reset_peak_memory_stats(device)


def reset_accumulated_memory_stats(device: Which = None) -> None:
    if is_initialized():
        torch.accelerator.reset_accumulated_memory_stats(device)


def mem_get_info(device: Which = None) -> tuple[int, int]:
    """The bytes that are free, and all that there are."""
    free, total = torch.accelerator.get_memory_info(device)
    return free, total


def empty_cache() -> None:
    torch.accelerator.empty_cache()
