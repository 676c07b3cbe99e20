# SPDX-License-Identifier: MIT
"""classify.py [PICTURE]: MobileNet V1 with no framework, and where its time goes."""

import sys

import numpy as np
from PIL import Image
from sample_files import MOBILENET, MOBILENET_LABELS, PICTURE

import npu_stack

model = npu_stack.Model(MOBILENET)
_, height, width, _ = model.inputs[0].shape
picture = Image.open(sys.argv[1] if sys.argv[1:] else PICTURE).convert("RGB")

(scores,) = model(np.asarray(picture.resize((width, height)))[np.newaxis])

labels = MOBILENET_LABELS.read_text().splitlines()
print(f"{model.outputs[0].dequantize(scores).max():.4f}  {labels[scores.argmax()]}")
print(f"{model.device.counters().macs} MACs on {model.device.info.name}; the slowest nodes:")
for node in sorted(model.profile(), key=lambda node: -node.cycles)[:3]:
    print(f"  {node.name}: {node.cycles} modelled cycles, bound by {node.bound.name}")
