# SPDX-License-Identifier: MIT
"""Quantizes a timm classifier, delegates it to the NPU, and runs it with ExecuTorch.

usage: python executorch_resnet.py OUT.pte PICTURE...

The pictures are the calibration samples too. A model for real use needs a few hundred.
"""

import sys
from pathlib import Path

import timm
import torch
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from PIL import Image
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import npu_stack
from npu_stack.executorch import NpuPartitioner, NpuQuantizer, register

if len(sys.argv) < 3:
    sys.exit(__doc__)
output, *paths = sys.argv[1:]

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
pictures = [prepare(Image.open(path).convert("RGB")).unsqueeze(0) for path in paths]
example = (pictures[0],)

observed = prepare_pt2e(torch.export.export(model, example).module(), NpuQuantizer())
with torch.no_grad():
    for picture in pictures:
        observed(picture)
quantized = torch.export.export(convert_pt2e(observed), example)

edge = to_edge_transform_and_lower(quantized, partitioner=[NpuPartitioner(strict=True)])
Path(output).write_bytes(edge.to_executorch().buffer)

register()
program = Runtime.get().load_program(output)
forward = program.load_method("forward")
classes = timm.data.ImageNetInfo()
for path, picture in zip(paths, pictures, strict=True):
    (scores,) = forward.execute([picture])
    print(f"{path}: {classes.index_to_description(int(scores.argmax()))}")

device = npu_stack.default_device()
print(f"ran on {device.info.name}: {device.counters().jobs} job(s)")
