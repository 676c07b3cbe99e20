# SPDX-License-Identifier: MIT
"""Compiled kernels that are in memory, for those who take them by a path."""

import functools
import os
import weakref

from . import _native
from ._errors import Error
from ._signature import signature_of


class KernelFile:
    def __init__(self, elf: bytes, origin: str) -> None:
        try:
            self._native = _native.Kernels(elf)
        except Error as error:
            raise Error(f"{origin}: {error}", error.status) from None
        self._elf = elf
        self._signatures = list(map(signature_of, self._native.list()))

    @functools.cached_property
    def _path(self) -> str:
        """Good in this process, for as long as this object lives. It leaves no file behind."""
        descriptor = os.memfd_create("kernels.elf")
        weakref.finalize(self, os.close, descriptor).atexit = False
        with open(descriptor, "wb", closefd=False) as file:
            file.write(self._elf)
        return f"/proc/self/fd/{descriptor}"
