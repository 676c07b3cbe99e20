# SPDX-License-Identifier: MIT
"""The NPU as an execution provider of ONNX Runtime.

InferenceSession("model.onnx", providers=[npu_stack.onnxruntime.provider()])
"""

import threading

from ._arguments import Option, settings
from ._device import Device
from ._files import library_path

NAME = "NpuExecutionProvider"

_registering = threading.Lock()


def provider(
    *,
    device: Device | str | None = None,
    strict: bool | None = None,
    verbose: bool | None = None,
    **compiler: Option,
) -> tuple[str, dict[str, str]]:
    """Register the provider if need be, and give its entry for a session's `providers`.

    A `Device` must outlive the making of the session, which then uses its arrays without a copy.
    """
    import onnxruntime

    with _registering:
        if all(each.ep_name != NAME for each in onnxruntime.get_ep_devices()):
            library = library_path("libnpu-onnxruntime.so")
            onnxruntime.register_execution_provider_library(NAME, str(library))
    spec = device.share() if isinstance(device, Device) else device
    return NAME, settings(device=spec, strict=strict, verbose=verbose, **compiler)
