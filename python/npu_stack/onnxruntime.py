# SPDX-License-Identifier: MIT
"""The NPU as an execution provider of ONNX Runtime.

InferenceSession("model.onnx", providers=[npu_stack.onnxruntime.provider()])
"""

import os
import threading
from collections.abc import Sequence
from typing import Any

from ._arguments import Kernels, Option, kernel_files, settings
from ._device import Device
from ._files import library_path
from ._kernel_file import KernelFile

NAME = "NpuExecutionProvider"

_LIBRARY = "libnpu-onnxruntime.so"

_registering = threading.Lock()
# By their content. A session reads the path of one when it is made, which may be at any later time.
_kept: dict[bytes, KernelFile] = {}


def _lasting(kernels: Kernels | None) -> list[Any]:
    return [
        _kept.setdefault(each._elf, KernelFile(each._elf, ""))
        if isinstance(each, KernelFile)
        else each
        for each in kernel_files(kernels)
    ]


def provider(
    *,
    device: Device | str | None = None,
    strict: bool | None = None,
    verbose: bool | None = None,
    kernels: Kernels | None = None,
    **compiler: Option,
) -> tuple[str, dict[str, str]]:
    """Register the provider if need be, and give its entry for a session's `providers`.

    A `Device` must outlive the making of the session, which then uses its arrays without a copy.
    For `kernels`, use `session_options`, unless another library has the operators' schemas.
    """
    import onnxruntime

    with _registering:
        if all(each.ep_name != NAME for each in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(NAME, str(library_path(_LIBRARY)))
    spec = device.share() if isinstance(device, Device) else device
    files = _lasting(kernels)
    return NAME, settings(device=spec, strict=strict, verbose=verbose, kernels=files, **compiler)


def session_options(
    options: Any = None,
    *,
    kernels: Kernels | None = None,
    kernel_domains: str | Sequence[str] | None = None,
    **others: Any,
) -> Any:
    """Add the provider to these `SessionOptions`, or to new ones. `others` are as for `provider`.

    Each of `kernels` becomes the custom operator of its name, in `kernel_domains` or else in "npu".
    """
    import onnxruntime

    _, given = provider(kernels=kernels, kernel_domains=kernel_domains, **others)
    options = options or onnxruntime.SessionOptions()
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == NAME]
    options.add_provider_for_devices(devices, given)
    if "kernels" in given or os.environ.get("NPU_KERNELS"):
        options.register_custom_ops_library(str(library_path(_LIBRARY)))
    return options
