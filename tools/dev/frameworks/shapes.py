# SPDX-License-Identifier: MIT
"""Models whose shapes change from run to run: an encoder, and a decoder with a KV cache."""

from pathlib import Path

from .. import files, python_env, shell
from ..cache import Cache, Part, Release
from . import Framework, Suite, onnxruntime, torch

_EXPORT = files.CHECKOUT / "tools/bench/export_decoder.py"
_VERSION = files.short_hash(_EXPORT.read_bytes())

# It borrows all else from PyTorch's environment.
_EXPORTER = python_env.environment(
    "python-onnx-export",
    "PyTorch's exporter to ONNX",
    150,
    *("--no-deps", "--no-compile", "ml-dtypes==0.7.0", "onnx==1.24.0", "onnx-ir==1.2.0"),
    *("onnxscript==0.7.2", "protobuf==7.37.1"),
)
_WEIGHTS = torch.model_part(
    "distilgpt2",
    "distilbert/distilgpt2",
    360,
    """
    4ec5947c1d59fee6212cdf3b0ec1a53eac02092554c5ff0a733488cbd2c64f3a config.json
    e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b model.safetensors
    """,
)


def _exported(cache: Cache) -> Release:
    def unpack(folder: Path) -> None:
        (packages,) = cache.get(_EXPORTER).glob("lib/python3*/site-packages")
        command = [python_env.python(cache, torch.ENVIRONMENT), _EXPORT, cache.get(_WEIGHTS)]
        words = ["env", f"PYTHONPATH={packages}", *map(str, command), str(folder / "model.onnx")]
        shell.step("exporting distilgpt2", words)

    return Release(_VERSION, unpack)


DECODER = Part("distilgpt2-onnx", "distilgpt2 as ONNX", 330, _exported, pinned=_VERSION)
_PARTS = (torch.ENVIRONMENT, _EXPORTER, _WEIGHTS, DECODER)

FRAMEWORK = Framework(
    long=_PARTS,
    bench=Suite(
        "shapes_suite.py",
        onnxruntime.ENVIRONMENT,
        ("npu-onnxruntime", "npu-python"),
        (onnxruntime.MINILM, *_PARTS),
    ),
)
