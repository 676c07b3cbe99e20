# SPDX-License-Identifier: MIT
"""Models for the tests of `npu compile` and the cache."""

import numpy as np
from tflite_builder import ModelBuilder

SAMPLE = np.random.default_rng(1).uniform(-1, 1, (1, 8, 8, 16)).astype(np.float32)


def float_weights(seed=0):
    """Bell-shaped weights, for the convolution and for the fully-connected layer."""
    rng = np.random.default_rng(seed)
    return [rng.normal(0, 0.1, shape).astype(np.float32) for shape in [(32, 3, 3, 16), (16, 2048)]]


def write_network(path, weights=None, input_name="picture"):
    """picture -> convolution -> features -> ReLU -> fully-connected -> scores."""
    filters, matrix = weights or float_weights()
    builder = ModelBuilder()
    picture = builder.input(np.float32, SAMPLE.shape, name=input_name)
    features, positive = (
        builder.tensor(np.float32, (1, 8, 8, 32), name=name) for name in ("features", "positive")
    )
    scores = builder.tensor(np.float32, (1, 16), name="scores")
    operands = [picture, builder.constant(filters), builder.constant(np.zeros(32, np.float32))]
    builder.operator("CONV_2D", operands, [features], "Conv2D", strideW=1, strideH=1)
    builder.operator("RELU", [features], [positive])
    operands = [positive, builder.constant(matrix), None]
    builder.operator("FULLY_CONNECTED", operands, [scores], "FullyConnected")
    path.write_bytes(builder.build([scores]))
    return path
