# SPDX-License-Identifier: MIT
"""Compile models for the NPU, and run them on NumPy arrays.

    model = npu_stack.Model("mobilenet.tflite")
    (scores,) = model(picture)

Importing this package imports no ML framework. Each has a module of its own here.
"""

from . import _native, litert, onnxruntime
from ._device import Counters, Device, DeviceInfo, default_device
from ._errors import Error, Status
from ._files import library_path
from ._graph import Graph, Operator, operators
from ._kernel import Kernel
from ._model import Model
from ._placement import Footprint, Location, Placement
from ._profile import BusySpan, Engine, LineProfile, NodeProfile
from ._program import Detector, Program
from ._tensors import DType, Quantization, Role, Tensor

__version__ = _native.version()

__all__ = [
    "BusySpan",
    "Counters",
    "DType",
    "Detector",
    "Device",
    "DeviceInfo",
    "Engine",
    "Error",
    "Footprint",
    "Graph",
    "Kernel",
    "LineProfile",
    "Location",
    "Model",
    "NodeProfile",
    "Operator",
    "Placement",
    "Program",
    "Quantization",
    "Role",
    "Status",
    "Tensor",
    "default_device",
    "library_path",
    "litert",
    "onnxruntime",
    "operators",
]
