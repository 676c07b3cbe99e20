# SPDX-License-Identifier: MIT
"""Puts MiniLM and ResNet-18 in the forms that ONNX Runtime's quantizers give.

python export_quantized.py MINILM RESNET18 FOLDER
"""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
import timm
import torch
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

_UINT8 = quantization.QuantType.QUInt8


class _Samples:
    def __init__(self) -> None:
        self._left = iter(torch.randn(4, 1, 3, 224, 224).numpy())

    def get_next(self) -> dict[str, Any] | None:
        return next(({"picture": picture} for picture in self._left), None)


def _in_four_bits(model: Any, **settings: Any) -> Any:
    quantizer = MatMulNBitsQuantizer(model, block_size=32, **settings)
    quantizer.process()
    return quantizer.model.model


def _save(model: Any, path: Path) -> None:
    """The converters append their nodes."""
    OnnxModel(model).topological_sort()
    onnx.save(model, path)


def _minilm(path: Path, folder: Path) -> None:
    quantization.quantize_dynamic(
        path, folder / "minilm_uint8.onnx", per_channel=True, weight_type=_UINT8
    )
    model = _in_four_bits(onnx.load(path), is_symmetric=True)
    _save(model, folder / "minilm_q4.onnx")
    _save(convert_float_to_float16(model, keep_io_types=True), folder / "minilm_q4f16.onnx")
    # Tensors of 4 bits came with this opset.
    newer = onnx.version_converter.convert_version(onnx.load(path), 21)
    model = _in_four_bits(newer, accuracy_level=4, op_types_to_quantize=("MatMul", "Gather"))
    _save(model, folder / "minilm_q4_level4.onnx")


def _resnet(weights: Path, folder: Path) -> None:
    model = timm.create_model("resnet18", checkpoint_path=str(weights)).eval()
    with tempfile.TemporaryDirectory() as work:
        path = Path(work) / "resnet18.onnx"
        picture = torch.randn(1, 3, 224, 224)
        torch.onnx.export(
            model, (picture,), path, input_names=["picture"], external_data=False, verbose=False
        )
        # The exporter's shapes of weights are wrong once a quantizer has transposed them.
        exported = onnx.load(path)
        del exported.graph.value_info[:]
        onnx.save(exported, path)
        quantization.quantize_static(
            path,
            folder / "resnet18_qoperator.onnx",
            _Samples(),
            quantization.QuantFormat.QOperator,
            per_channel=True,
            activation_type=_UINT8,
        )
        quantization.quantize_dynamic(path, folder / "resnet18_dynamic.onnx", weight_type=_UINT8)


def export(minilm: Path, resnet: Path, folder: Path) -> None:
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    _minilm(minilm / "model.onnx", folder)
    _resnet(resnet / "model.safetensors", folder)


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))
