# SPDX-License-Identifier: MIT
"""The library's failures."""

from enum import IntEnum


class Status(IntEnum):
    INVALID_ARGUMENT = 1
    INVALID_MODEL = 2
    UNSUPPORTED = 3
    IO = 4
    NO_DEVICE = 5
    PERMISSION_DENIED = 6
    OUT_OF_MEMORY = 7
    TIMEOUT = 8
    JOB_FAILED = 9  # the next run may work
    DEVICE_LOST = 10
    INTERNAL = 11


class Error(RuntimeError):
    """A call into the library failed. The message names the file, tensor, node or limit."""

    def __init__(self, message: str, status: int = Status.INTERNAL) -> None:
        super().__init__(message)
        self.status = Status(status)
