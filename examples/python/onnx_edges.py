# SPDX-License-Identifier: MIT
"""Finds the edge of a disc with an ONNX model, in ONNX Runtime on the NPU."""

import numpy as np
import onnx
import onnxruntime

import npu_stack

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 21]>
    edges (float[1, 1, H, W] picture) => (float[1, 1, ?, ?] strength)
    <float[2, 1, 3, 3] sobel = {-1, 0, 1, -2, 0, 2, -1, 0, 1,  -1, -2, -1, 0, 0, 0, 1, 2, 1},
     int64[1] channels = {1}>
    {
        slopes = Conv <pads = [1, 1, 1, 1]> (picture, sobel)
        strength = ReduceL2 (slopes, channels)
    }
""")
npu = npu_stack.onnxruntime.provider(strict=True, verbose=True)
session = onnxruntime.InferenceSession(model.SerializeToString(), providers=[npu])

y, x = np.mgrid[-6:7, -12:13]
disc = (x**2 / 4 + y**2 < 20).astype(np.float32)
(strength,) = session.run(None, {"picture": disc[None, None]})
for row in strength[0, 0]:
    print("".join("#" if value > 3 else "." for value in row))
