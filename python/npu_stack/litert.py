# SPDX-License-Identifier: MIT
"""The NPU as a delegate of LiteRT, tflite-runtime or TensorFlow.

Interpreter("model.tflite", experimental_delegates=[npu_stack.litert.delegate()])
"""

import ctypes
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

from ._arguments import Kernels, settings
from ._device import Counters
from ._files import library_path

_LIBRARY = "libnpu-litert.so"
_RUNTIMES = {
    "ai_edge_litert": "ai_edge_litert.interpreter",
    "tflite_runtime": "tflite_runtime.interpreter",
    "tensorflow": "tensorflow.lite.python.interpreter",
}


def _runtime() -> ModuleType:
    """The interpreter's module, of the runtime in use or else of the first that is installed."""
    for package in sorted(_RUNTIMES, key=lambda name: name not in sys.modules):
        if package in sys.modules or importlib.util.find_spec(package):
            return importlib.import_module(_RUNTIMES[package])
    raise ModuleNotFoundError("LiteRT is not installed; run `pip install ai-edge-litert`")


def delegate(
    *,
    device: str | None = None,
    strict: bool | None = None,
    verbose: bool | None = None,
    kernels: Kernels | None = None,
    **compiler: bool | int | str,
) -> Any:
    """A delegate with a device of its own, for any number of interpreters and threads.

    Each of `kernels`, a `Kernel` or an .elf file's path or bytes, computes the custom operator of
    its name.
    """
    given = settings(device=device, strict=strict, verbose=verbose, kernels=kernels, **compiler)
    return _runtime().load_delegate(str(library_path(_LIBRARY)), given)


def counters(delegate: Any) -> Counters:
    """What the device has done for this delegate."""
    library = delegate._library
    library.npu_litert_device.restype = ctypes.c_void_p
    device = library.npu_litert_device(ctypes.c_void_p(delegate._get_native_delegate_pointer()))
    # An npu_counters, whose first word is its size.
    words = (ctypes.c_uint64 * 8)(64)
    library.npu_device_get_counters(ctypes.c_void_p(device), words)
    return Counters(*words[1:])
