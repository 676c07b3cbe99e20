# SPDX-License-Identifier: MIT
"""Loads the C++ backend into ExecuTorch's Python runtime."""

import ctypes
import importlib
import importlib.metadata

from .. import Device, Error, Status, default_device, library_path

_in_use: Device | None = None


def _minor(version: str) -> list[str]:
    return version.split(".")[:2]


def register(device: Device | None = None) -> None:
    """Lets `executorch.runtime` run delegated programs.

    Methods that are loaded from now on run on `device`, or else on the default one.
    """
    global _in_use
    # This brings in libexecutorch, which the backend then registers itself with.
    importlib.import_module("executorch.runtime")
    library = ctypes.CDLL(str(library_path("libnpu-executorch.so")))
    library.npu_executorch_built_for.restype = ctypes.c_char_p
    built_for = library.npu_executorch_built_for().decode()
    installed = importlib.metadata.version("executorch")
    if _minor(built_for) != _minor(installed):
        raise Error(
            f"the NPU backend was built for ExecuTorch {built_for}, but {installed} is installed; "
            f"run `pip install executorch=={built_for}`",
            Status.UNSUPPORTED,
        )
    device = device or default_device()
    library.npu_executorch_use_device(ctypes.c_void_p(device.handle))
    _in_use = device  # the backend borrows it until the next call
