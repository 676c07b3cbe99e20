# SPDX-License-Identifier: MIT
"""Saves the weights and bias of each layer of a .tflite file, and its results on some pictures.

It runs in LiteRT's Python: read_weights.py MODEL.tflite PICTURES.npy OUT.npz
"""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

model, pictures, output = sys.argv[1:]
interpreter = Interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
interpreter.allocate_tensors()
constants = [
    interpreter.get_tensor(index)
    for operator in interpreter._get_ops_details()
    if operator["op_name"] in ("CONV_2D", "FULLY_CONNECTED")
    for index in operator["inputs"][1:]
]
run = []
for picture in np.load(pictures):
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture[np.newaxis])
    interpreter.invoke()
    run.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0])
np.savez(output, *constants, results=run)
