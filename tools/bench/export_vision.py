# SPDX-License-Identifier: MIT
"""Exports the standard benchmark's vision models to ONNX, and quantizes some.

python export_vision.py FOLDER

The weights are seeded random ones, so nothing is fetched.
"""

import sys
from pathlib import Path
from typing import Any

import timm
import torch
from onnxruntime import quantization
from torchvision.models import detection
from untrained import with_own_statistics

_FROM_TIMM = (
    "resnet50",
    "vit_small_patch16_224",
    "convnext_tiny",
    "efficientnet_b0",
    "mobilenetv3_large_100",
    "regnety_016",
)


class _Detector(torch.nn.Module):  # type: ignore[misc]
    """SSDLite on MobileNet V3, which has hard-swish, up to its boxes and scores."""

    def __init__(self) -> None:
        super().__init__()
        self.model = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)

    def forward(self, pictures: Any) -> list[Any]:
        return list(self.model.head(list(self.model.backbone(pictures).values())).values())


class _Samples:
    def __init__(self, side: int) -> None:
        self._left = iter(torch.randn(2, 1, 3, side, side).numpy())

    def get_next(self) -> dict[str, Any] | None:
        return next(({"picture": picture} for picture in self._left), None)


def _export(model: Any, side: int, path: Path) -> None:
    model = with_own_statistics(model, side)
    picture = torch.randn(1, 3, side, side)
    torch.onnx.export(
        model, (picture,), path, input_names=["picture"], external_data=False, verbose=False
    )


def _quantize(path: Path, side: int) -> None:
    quantization.quantize_static(
        path,
        path.with_stem(f"{path.stem}_int8"),
        _Samples(side),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def export(folder: Path) -> None:
    torch.manual_seed(0)
    for name in _FROM_TIMM:
        _export(timm.create_model(name), 224, folder / f"{name}.onnx")
    _export(_Detector(), 320, folder / "ssdlite.onnx")
    _quantize(folder / "ssdlite.onnx", 320)
    _quantize(folder / "efficientnet_b0.onnx", 224)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
