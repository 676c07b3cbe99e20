# SPDX-License-Identifier: MIT
"""ONNX Runtime: its headers, its stock wheel, and models to test with."""

from pathlib import Path

from .. import exporter
from ..cache import Part, Release
from ..download import HUGGING_FACE, unpack_conda_package
from ..onnx_python import ENVIRONMENT
from . import Framework, Suite, torch

# The wheel has no headers. A provider runs in its headers' release and in every later one, so these
# are the oldest that have all that it needs.
_RELEASE = "1.24.2"
_PACKAGE = f"onnxruntime-cpp-{_RELEASE}-hc421db2_0_cpu"
_PACKAGE_SHA256 = "b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c"

_MINILM = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx"
_MINILM_SHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
_MINILM_INT8 = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model_quantized.onnx"
_MINILM_INT8_SHA256 = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"


def _unpack_headers(folder: Path) -> None:
    headers = "include/onnxruntime/core/session"
    unpack_conda_package(_PACKAGE, _PACKAGE_SHA256, headers, folder / "include")


def _unpack_minilm(folder: Path) -> None:
    HUGGING_FACE.download(_MINILM, _MINILM_SHA256, folder / "model.onnx")


def _unpack_minilm_int8(folder: Path) -> None:
    HUGGING_FACE.download(_MINILM_INT8, _MINILM_INT8_SHA256, folder / "minilm_int8.onnx")


HEADERS = Part(
    "onnxruntime-headers",
    "ONNX Runtime's headers",
    50,
    lambda _: Release(_RELEASE, _unpack_headers),
    pinned=_RELEASE,
)
MINILM = Part(
    "minilm-onnx",
    "all-MiniLM-L6-v2",
    100,
    lambda _: Release(_MINILM_SHA256[:16], _unpack_minilm),
    pinned=_MINILM_SHA256[:16],
)
MINILM_INT8 = Part(
    "minilm-int8-onnx",
    "all-MiniLM-L6-v2 in int8",
    25,
    lambda _: Release(_MINILM_INT8_SHA256[:16], _unpack_minilm_int8),
    pinned=_MINILM_INT8_SHA256[:16],
)
_QUANTIZED = exporter.part(
    "quantized-onnx", "quantized models", 150, "export_quantized.py", MINILM, torch.RESNET18
)
_MODELS = (MINILM, MINILM_INT8, *exporter.NEEDS, torch.RESNET18, _QUANTIZED)

FRAMEWORK = Framework(
    build=(HEADERS,),
    test=(ENVIRONMENT, MINILM, MINILM_INT8),
    long=_MODELS,
    bench=Suite("onnx_provider.py", ENVIRONMENT, ("npu-onnxruntime", "npu-python"), _MODELS),
)
