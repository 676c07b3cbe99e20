# SPDX-License-Identifier: MIT
"""The part of torch.npu for streams and events. Every stream is the device's one queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .memory import Which


def _name() -> str:
    return str(torch._C._get_privateuse1_backend_name())


class Stream(torch.Stream):  # type: ignore[misc]
    def __new__(cls, device: Which = None, priority: int = 0) -> Any:
        where = torch.device(_name(), device) if isinstance(device, int | None) else device
        return super().__new__(cls, where, priority=priority)


class _OfThisDevice(type):
    def __instancecheck__(cls, event: object) -> bool:
        return isinstance(event, torch.Event) and event.device.type == _name()


class Event(metaclass=_OfThisDevice):
    """Makes a plain torch.Event, since elapsed_time() takes no subclass.

    Its time is when the jobs before it ended, by the host's clock.
    """

    def __new__(
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> Any:
        return torch.Event(
            _name(), enable_timing=enable_timing, blocking=blocking, interprocess=interprocess
        )


def current_stream(device: Which = None) -> torch.Stream:
    return torch.accelerator.current_stream(device)


def default_stream(device: Which = None) -> torch.Stream:
    return current_stream(device)


def set_stream(stream: torch.Stream) -> None:
    torch.accelerator.set_stream(stream)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """There is no other to change to. torch.distributed.checkpoint calls this for any tensors."""
    yield


def synchronize(device: Which = None) -> None:
    """Waits for every job, and raises if one failed."""
    torch.accelerator.synchronize(_name() if device is None else device)
