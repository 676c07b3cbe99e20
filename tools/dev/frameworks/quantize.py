# SPDX-License-Identifier: MIT
"""The frameworks' own quantizers, and what exports and shows the models that they are tried on."""

from ..python_env import PYTEST, SHARED, environment
from . import Framework

# As `pip install npu-stack[quantize]` gives them. The first decides the release of LiteRT.
ENVIRONMENT = environment(
    "python-quantize",
    "the quantizers' Python",
    700,
    *("--no-compile", "ai-edge-quantizer==0.10.0", "onnx==1.24.0", "onnxruntime==1.32.0"),
    PYTEST,
    *SHARED,
)

FRAMEWORK = Framework(test=(ENVIRONMENT,))
