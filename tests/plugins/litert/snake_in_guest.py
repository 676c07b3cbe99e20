# SPDX-License-Identifier: MIT
"""Runs in a guest: snake.tflite with snake.elf on x.npy, on each of two NPUs."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from npu_stack import litert

for number in range(2):
    delegate = litert.delegate(device=f"/dev/accel/accel{number}", kernels="snake.elf")
    interpreter = Interpreter("snake.tflite", experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load("x.npy"))
    interpreter.invoke()
    np.save(f"y{number}.npy", interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    assert litert.counters(delegate).jobs == 1
