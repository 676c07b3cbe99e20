# SPDX-License-Identifier: MIT
"""Models whose shapes change from run to run: an encoder, and a decoder with a KV cache."""

from .. import exporter, onnx_python
from . import Framework, Suite, onnxruntime, torch

_WEIGHTS = torch.model_part(
    "distilgpt2",
    "distilbert/distilgpt2",
    360,
    """
    4ec5947c1d59fee6212cdf3b0ec1a53eac02092554c5ff0a733488cbd2c64f3a config.json
    e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b model.safetensors
    """,
)


DECODER = exporter.part("distilgpt2-onnx", "distilgpt2 as ONNX", 330, "export_decoder.py", _WEIGHTS)
_PARTS = (*exporter.NEEDS, _WEIGHTS, DECODER)

FRAMEWORK = Framework(
    long=_PARTS,
    bench=Suite(
        "shapes_suite.py",
        onnx_python.ENVIRONMENT,
        ("npu-onnxruntime", "npu-python"),
        (onnxruntime.MINILM, *_PARTS),
    ),
)
