# SPDX-License-Identifier: MIT
"""litert_classify.py [PICTURE]: MobileNet V1 in stock LiteRT, with the NPU as its delegate."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from sample_files import MOBILENET, MOBILENET_LABELS, PICTURE

import npu_stack

delegate = npu_stack.litert.delegate()
interpreter = Interpreter(str(MOBILENET), experimental_delegates=[delegate])
interpreter.allocate_tensors()

(pixels,) = interpreter.get_input_details()
_, height, width, _ = pixels["shape"]
picture = Image.open(sys.argv[1] if sys.argv[1:] else PICTURE).convert("RGB")
interpreter.set_tensor(pixels["index"], np.asarray(picture.resize((width, height)))[np.newaxis])
interpreter.invoke()
(scores,) = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

labels = MOBILENET_LABELS.read_text().splitlines()
print(f"{scores.max() / 256:.4f}  {labels[scores.argmax()]}")
print(f"{npu_stack.litert.counters(delegate).macs} MACs on the NPU")
