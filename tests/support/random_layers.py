# SPDX-License-Identifier: MIT
"""Random convolutions, matrix products, pools, resizes and LSTMs."""

import numpy as np
from random_graph import MAX_ELEMENTS, require
from reference import random_array

SAME, VALID = 0, 1


def activation(g):
    return g.pick(0, 0, 1, 2, 3)


def weights_for(g, x, shape, axis, depth, hybrid):
    """Layers of one shape and type share their weights."""
    key = (x.dtype, tuple(shape), axis, hybrid)
    if key not in g.weights:
        if x.dtype == np.float32 and not hybrid:
            values = random_array(g.rng, np.float32, shape) / np.float32(np.sqrt(depth))
            if g.chance(0.2):
                half = g.constant(values.astype(np.float16))
                g.weights[key] = g.apply("DEQUANTIZE", [half], g.tensor(np.float32))
            else:
                g.weights[key] = g.fresh(np.float32, shape, values=values, constant=g.chance(0.8))
        elif x.dtype == np.uint8:
            zero_point = g.zero_point_for(np.uint8)
            g.weights[key] = g.fresh(np.uint8, shape, g.near(0.01), zero_point, constant=True)
        else:
            limit = g.pick(7, 127, 127, 127)
            scale = 1 / limit / np.sqrt(depth)
            per_channel = g.chance(0.7) or (hybrid and axis == 3)
            scales = [g.near(scale) for _ in range(shape[axis])] if per_channel else g.near(scale)
            values = g.rng.integers(-limit, limit, shape, endpoint=True)
            constant = hybrid or g.chance(0.9)
            g.weights[key] = g.fresh(np.int8, shape, scales, 0, values, constant, axis=axis)
    return g.weights[key]


def layer(g, x, shape, axis, depth):
    """The weights, the bias and the output of a layer, and whether its result is exact."""
    hybrid = x.dtype == np.float32 and g.is_exact(x) and g.chance(0.3)
    weights = weights_for(g, x, shape, axis, depth, hybrid)
    if x.dtype == np.float32:
        return weights, g.fresh(np.float32, [shape[axis]], constant=True), g.tensor(np.float32)
    scales = np.float32(x.scale) * np.array(weights.scale, np.float32)
    dtype = np.int64 if x.dtype == np.int16 else np.int32
    bias = g.fresh(dtype, [shape[axis]], scales, constant=True)
    spread = np.abs(g.values[weights.index].astype(int) - weights.zero_point).max(initial=1)
    # The reference's 16-bit kernels take a multiplier below 128.
    output = g.rescaled(x, float(np.max(scales) * max(spread, 8) * np.sqrt(depth)))
    return weights, bias, output


def window(g, x, dilates=True):
    require(x.rank == 4)
    size = [g.pick(1, 1, 2, 3, 3, 5) for _ in range(2)]
    dilation = [g.pick(1, 1, 1, 2, 4) if dilates else 1 for _ in range(2)]
    fits = all((size[i] - 1) * dilation[i] < x.shape[1 + i] for i in range(2))
    fields = {
        "padding": g.pick(SAME, VALID) if fits else SAME,
        "strideH": g.pick(1, 1, 2, 3),
        "strideW": g.pick(1, 1, 2, 3),
        "fusedActivationFunction": activation(g),
    }
    if dilates:
        fields |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
    return size, fields


def channels_for(g, x, growth=1):
    positions = int(np.prod(x.shape[:-1])) * growth
    return max(1, min(g.pick(1, 3, 16, 17, 40, x.shape[-1]), MAX_ELEMENTS // positions))


def conv_2d(g, x):
    size, fields = window(g, x)
    groups = g.pick(1, 1, *[n for n in (2, 3, x.shape[3]) if x.shape[3] % n == 0])
    shape = [-(-channels_for(g, x) // groups) * groups, *size, x.shape[3] // groups]
    weights, bias, y = layer(g, x, shape, 0, np.prod(shape[1:]))
    if groups > 1 and weights.dtype != x.dtype == np.float32:
        require(np.size(weights.scale) > 1)
    return g.apply("CONV_2D", [x, weights, bias], y, "Conv2D", exact=False, **fields)


def depthwise_conv_2d(g, x):
    size, fields = window(g, x)
    multiplier = g.pick(1, 1, 2, 3) if np.prod(x.shape) < MAX_ELEMENTS // 3 else 1
    weights, bias, y = layer(g, x, [1, *size, x.shape[3] * multiplier], 3, np.prod(size))
    fields["depthMultiplier"] = multiplier
    inputs = [x, weights, bias]
    return g.apply("DEPTHWISE_CONV_2D", inputs, y, "DepthwiseConv2D", exact=False, **fields)


def transpose_conv(g, x):
    size, fields = window(g, x, dilates=False)
    strides = [fields["strideH"], fields["strideW"]]
    reach = [1, 1] if fields["padding"] == SAME else size
    extent = [
        (x.shape[1 + i] - 1) * strides[i] + reach[i] + g.between(0, strides[i] - 1)
        for i in range(2)
    ]
    shape = [channels_for(g, x, np.prod(strides)), *size, x.shape[3]]
    weights, bias, y = layer(g, x, shape, 0, np.prod(shape[1:]))
    if weights.dtype != x.dtype == np.float32:
        require(np.size(weights.scale) == shape[0])
    inputs = [g.integers([x.shape[0], *extent, shape[0]]), weights, x, bias]
    return g.apply("TRANSPOSE_CONV", inputs, y, "TransposeConv", exact=False, **fields)


def fully_connected(g, x):
    require(x.rank >= 1)
    keep = g.chance()
    depth = x.shape[-1] if keep or g.chance() else int(np.prod(x.shape[1:]))
    weights, bias, y = layer(g, x, [channels_for(g, x), depth], 0, depth)
    return g.apply(
        "FULLY_CONNECTED",
        [x, weights, g.pick(bias, bias, None)],
        y,
        "FullyConnected",
        exact=False,
        keepNumDims=keep,
        asymmetricQuantizeInputs=g.chance(),
        fusedActivationFunction=activation(g),
    )


def batch_matmul(g, x):
    require(2 <= x.rank <= 5)
    adj_x, adj_y = g.chance(), g.chance()
    depth = x.shape[-2] if adj_x else x.shape[-1]
    batch = [g.pick(1, extent) for extent in x.shape[g.between(0, x.rank - 2) : -2]]
    columns = max(1, min(g.pick(1, 5, 33), MAX_ELEMENTS * depth // int(np.prod(x.shape))))
    shape = [*batch, columns, depth] if adj_y else [*batch, depth, columns]
    other = g.fresh(x.dtype, shape, *g.quantization_for(x.dtype), constant=g.chance())
    spread = np.iinfo(x.dtype).max * np.sqrt(depth) if x.scale else 0
    y = g.rescaled(x, x.scale and x.scale * other.scale * spread)
    return g.apply(
        "BATCH_MATMUL", [x, other], y, "BatchMatMul", exact=False, adjX=adj_x, adjY=adj_y
    )


def pool(name):
    def add(g, x):
        (height, width), fields = window(g, x, dilates=False)
        if g.chance(0.2):
            height, width, fields["padding"] = *x.shape[1:3], VALID
        fields |= {"filterHeight": height, "filterWidth": width}
        return g.apply(name, [x], g.like(x), "Pool2D", exact=name == "MAX_POOL_2D", **fields)

    return add


def resize(name, options):
    def add(g, x):
        require(x.rank == 4)
        most = 3 if np.prod(x.shape) < MAX_ELEMENTS // 9 else 1
        size = g.integers([g.between(1, most * extent) for extent in x.shape[1:3]])
        mode = g.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
        return g.apply(name, [x, size], g.like(x), options, **mode)

    return add


def lstm(g, x):
    require(x.rank == 3 and max(x.shape[:2]) <= 40)
    time_major, coupled, projects = g.chance(), g.chance(0.3), g.chance(0.3)
    batch, cells = x.shape[1 if time_major else 0], g.pick(1, 7, 29)
    hidden = g.pick(3, 16) if projects else cells
    real = x.dtype == np.float32
    peeps, normalises = not real and g.chance(0.4), not real and g.chance(0.4)
    # With peepholes, the reference is right only if the two states have one width.
    hidden = cells if peeps else hidden

    def matrix(rows, columns):
        if real:
            values = random_array(g.rng, np.float32, [rows, columns]) / np.float32(np.sqrt(columns))
            return g.constant(values)
        values = g.rng.integers(-127, 127, [rows, columns]).astype(np.int8)
        return g.constant(values, g.near(0.01 / np.sqrt(columns)))

    def vector(size):
        return g.fresh(np.float32 if real else np.int32, [size], constant=True)

    def diagonal():
        return g.fresh(np.int16, [cells], g.near(g.pick(1, 1, 1, 10) * 2**-15), constant=True)

    def gates(make):
        return [None if coupled else make(), make(), make(), make()]

    quantization = g.quantization_for(x.dtype, 1 / 128)
    cell = (
        (np.float32, [batch, cells], None)
        if real
        else (np.int16, [batch, cells], 2.0 ** -g.between(9, 15))
    )
    inputs = [
        x,
        *gates(lambda: matrix(cells, x.shape[2])),
        *gates(lambda: matrix(cells, hidden)),
        *(gates(diagonal)[:3] if peeps else [None] * 3),
        *gates(lambda: vector(cells)),
        *([matrix(hidden, cells), g.pick(None, vector(hidden))] if projects else [None, None]),
        g.tensor(x.dtype, [batch, hidden], *quantization, state=True),
        g.tensor(*cell, state=True),
        *(gates(diagonal) if normalises else [None] * 4),
    ]
    inner = (g.near(1 / 128), g.between(-9, 9)) if projects else quantization
    # Coarse sums have a variance of almost nothing, and fine ones saturate.
    sums = [(np.int16, [0], g.near(2.0 ** -g.pick(0, 5, 12, 12, 18))) for _ in range(4)]
    intermediates = [] if real else [*sums, (np.int8, [0], *inner)]
    return g.apply(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        g.tensor(x.dtype, (), *quantization),
        "UnidirectionalSequenceLSTM",
        exact=False,
        intermediates=[g.tensor(*each) for each in intermediates],
        fusedActivationFunction=4,
        cellClip=g.pick(0.0, 0.7, 10.0),
        projClip=g.pick(0.0, 0.3),
        timeMajor=time_major,
    )


def detection(g, dtype, regular):
    quantized = dtype == np.uint8
    anchors = g.rng.uniform(0.1, 0.9, [300, 4]) * (256 if quantized else 1)
    inputs = [
        g.fresh(dtype, [1, 300, 4], *((0.02, 128) if quantized else ())),
        g.fresh(dtype, [1, 300, 6], 1 / 256 if quantized else None),
        g.fresh(dtype, [], 1 / 256 if quantized else None, values=anchors, constant=True),
    ]
    outputs = [g.tensor(np.float32) for _ in range(4)]
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    g.apply(
        "TFLite_Detection_PostProcess",
        inputs,
        outputs,
        num_classes=5,
        max_detections=20,
        max_classes_per_detection=1,
        detections_per_class=7,
        use_regular_nms=regular,
        nms_score_threshold=0.3,
        nms_iou_threshold=0.4,
        **scales,
    )
    return outputs


ALL = "float32 uint8 int8 int16"
LAYERS = {
    "AVERAGE_POOL_2D": (pool("AVERAGE_POOL_2D"), ALL),
    "BATCH_MATMUL": (batch_matmul, "float32 int8 int16"),
    "CONV_2D": (conv_2d, ALL),
    "DEPTHWISE_CONV_2D": (depthwise_conv_2d, ALL),
    "FULLY_CONNECTED": (fully_connected, ALL),
    "MAX_POOL_2D": (pool("MAX_POOL_2D"), ALL),
    "RESIZE_BILINEAR": (resize("RESIZE_BILINEAR", "ResizeBilinear"), ALL),
    "RESIZE_NEAREST_NEIGHBOR": (resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"), ALL),
    "TRANSPOSE_CONV": (transpose_conv, ALL),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (lstm, "float32 int8"),
}
