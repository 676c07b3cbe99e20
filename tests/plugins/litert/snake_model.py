# SPDX-License-Identifier: MIT
"""The case of tests/support/snake.py as a .tflite file."""

import numpy as np
import snake
from tflite_builder import ModelBuilder


def snake_model(dtype=np.float32, **options):
    """As from TensorFlow's converter, the custom operator's result has no shape."""
    b = ModelBuilder()
    size = b.operator("ABS", [b.input(dtype, snake.SHAPE)], [b.tensor(dtype, snake.SHAPE)])
    options = {"epsilon": snake.EPSILON, "T": 0} | options
    wavy = b.operator("snake", [size, b.constant(snake.ALPHA)], [b.tensor(dtype)], **options)
    return b.build([b.operator("NEG", [wavy], [b.tensor(dtype)])])
