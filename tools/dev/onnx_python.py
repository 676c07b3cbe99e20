# SPDX-License-Identifier: MIT
"""The Python with ONNX Runtime's stock wheel, which the provider's tests and the exporters use."""

from .python_env import PYTEST, SHARED, environment

ENVIRONMENT = environment(
    "python-onnx",
    "ONNX Runtime's Python",
    250,
    *("--no-compile", "onnx==1.24.0", "onnxruntime==1.32.0", PYTEST, *SHARED),
)
