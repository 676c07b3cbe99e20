# SPDX-License-Identifier: MIT
"""The CPU libraries that the standard benchmark compares with, and the models that it exports."""

from .. import exporter
from ..python_env import PYTEST, SHARED, environment
from . import Framework, Suite, onnxruntime

_PEERS = "ai-edge-litert==2.4.1 onnxruntime==1.32.0 openvino==2026.5.1"

# What those import. pip would add OpenVINO's telemetry.
_IMPORTED = """
    backports.strenum==1.2.8 flatbuffers==26.12.11 iniconfig==2.3.1 ml-dtypes==0.7.0 onnx==1.24.0
    packaging==26.4 pluggy==1.7.0 protobuf==7.37.1 pygments==2.21.1 typing-extensions==4.16.0
"""

ENVIRONMENT = environment(
    "python-peers",
    "the benchmark's Python",
    600,
    *("--no-deps", "--no-compile", *f"{_PEERS} {_IMPORTED}".split(), PYTEST, *SHARED),
)
_MODELS = exporter.part("vision-onnx", "the benchmark's models", 450, "export_vision.py")

STANDARD_SUITE = Suite(
    "main.py",
    ENVIRONMENT,
    ("npu", "npu-bench-probe", "npu-vm"),
    (onnxruntime.MINILM, *exporter.NEEDS, _MODELS),
)
FRAMEWORK = Framework(test=(ENVIRONMENT,))
