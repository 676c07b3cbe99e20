# SPDX-License-Identifier: MIT
"""The models and the picture that ./dev fetches, which the examples use unless given others."""

import os
import sys
from pathlib import Path

_DEFAULT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "npu-stack"
_CACHE = Path(os.environ.get("NPU_SETUP_CACHE") or _DEFAULT)

MOBILENET = _CACHE / "teflon/mobilenet_v1_1.0_224_quant.tflite"
MOBILENET_LABELS = _CACHE / "teflon/labels_mobilenet_quant_v1_224.txt"
MOBILEDET = _CACHE / "teflon/ssdlite_mobiledet_coco_qat_postprocess.tflite"
PICTURE = _CACHE / "picture/grace_hopper.jpg"

if not (MOBILENET.exists() and PICTURE.exists()):
    sys.exit(f"{_CACHE} has no sample models; run ./dev build")
