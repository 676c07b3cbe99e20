# SPDX-License-Identifier: MIT
"""Small TFLite models with what today's converter and quantizer write. Each of MODELS gives one."""

import functools

import numpy as np
import stateful_models
from ai_edge_litert import schema_py_generated as schema
from stateful_models import RELU, Builder

MODELS = {}
SAME, VALID = 0, 1


def build(function, **arguments):
    b = Builder()
    return b.build([function(b, **arguments)])


def variants(**each):
    def register(function):
        for suffix, arguments in each.items():
            name = f"{function.__name__}_{suffix}"
            MODELS[name] = functools.partial(build, function, **arguments)
        return function

    return register


def operators():
    return stateful_models.operators(MODELS)


def in_blocks(b, rows, depth, block, bits=4):
    """Gives the tensor, and its real values."""
    codes = b.random.integers(-(1 << bits - 1), 1 << bits - 1, (rows, depth))
    scales = b.random.uniform(0.001, 0.1, (rows, depth // block)).astype(np.float16)
    fields = codes.reshape(-1, 8 // bits) % (1 << bits) << np.arange(0, 8, bits)
    weights = b.constant(fields.sum(1).astype(np.uint8))
    stored = b.graph.tensors[weights.index]
    stored.shape, stored.type = [rows, depth], getattr(schema.TensorType, f"INT{bits}")
    stored.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(b.constant(scales).index, -1, block),
    )
    return weights, codes * scales.astype("f").repeat(block, 1)


def whole_numbers(b, shape, low, high, dtype=np.int32):
    """An input, brought to this range."""
    span, low = (b.constant(np.array(each, dtype)) for each in (high - low + 1, low))
    return b.like("ADD", [b.like("FLOOR_MOD", [b.input(dtype, shape), span]), low], "Add")


@variants(
    token={"shape": (1, 64), "block": 32},
    prompt={"shape": (2, 21, 512), "block": 128, "rows": 37},
    deep={"shape": (3, 4096), "block": 256, "has_bias": False},
)
def dense_in_blocks(b, shape, block, rows=48, has_bias=True):
    weights, _ = in_blocks(b, rows, shape[-1], block)
    inputs = [b.input("f", shape), weights, b.weights(rows) if has_bias else None]
    shape = (*shape[:-1], rows)
    return b.like("FULLY_CONNECTED", inputs, "FullyConnected", shape=shape, keepNumDims=True)


@variants(int4={"bits": 4}, int2={"bits": 2})
def lookup_in_blocks(b, bits):
    table, _ = in_blocks(b, 50, 96, 32, bits)
    return b.like("EMBEDDING_LOOKUP", [whole_numbers(b, (7,), 0, 49), table], None, "f", (7, 96))


def composite(b, name, function, inputs):
    body = b.subgraph(function, *inputs)
    return b.like(
        "STABLEHLO_COMPOSITE",
        inputs,
        "StableHLOComposite",
        name=name,
        decompositionSubgraphIndex=body,
        compositeAttributes=[0, 0, 1, 0, 0, 36, 1],
    )


@variants(flat={"is_nested": False}, nested={"is_nested": True})
def composites(b, is_nested):
    def norm(x, scale):
        mean = b.like("MEAN", [b.like("SQUARE", [x]), b.integers([2])], "Reducer", keepDims=True)
        return [b.like("MUL", [b.like("MUL", [x, b.like("RSQRT", [mean])], "Mul"), scale], "Mul")]

    def attention(query, key):
        if is_nested:
            query = composite(b, "odml.rms_norm", norm, [query, b.weights(8)])
        scores = b.like("BATCH_MATMUL", [query, key], "BatchMatMul", shape=(2, 5, 5), adjY=True)
        shares = b.like("SOFTMAX", [scores], "Softmax", beta=1)
        return [b.like("BATCH_MATMUL", [shares, key], "BatchMatMul", shape=(2, 5, 8))]

    x = composite(b, "odml.rms_norm", norm, [b.input("f", (2, 5, 8)), b.weights(8)])
    return composite(b, "odml.scaled_dot_product_attention", attention, [x, x])


def volume_options(padding, strides, dilations):
    names = [f"stride{axis}" for axis in "DHW"] + [f"dilation{axis}Factor" for axis in "DHW"]
    return dict(zip(names, [*strides, *dilations], strict=True), padding=padding)


VOLUMES = {
    "same": {"padding": SAME, "strides": (1, 2, 3), "dilations": (1, 1, 1)},
    "valid": {"padding": VALID, "strides": (2, 1, 1), "dilations": (1, 1, 1)},
    "dilated": {"padding": SAME, "strides": (1, 1, 1), "dilations": (2, 3, 1)},
}


@variants(**VOLUMES)
def conv_3d(b, **how):
    inputs = [b.input("f", (2, 6, 7, 8, 3)), b.weights(2, 3, 4, 3, 5), b.weights(5)]
    return b.like(
        "CONV_3D", inputs, "Conv3D", fusedActivationFunction=RELU, **volume_options(**how)
    )


@variants(**VOLUMES)
def conv_3d_transpose(b, **how):
    size, window = np.array([3, 4, 5]), np.array([2, 3, 4])
    reach = window if how["padding"] == VALID else how["strides"]
    shape = [2, *(size - 1) * how["strides"] + reach, 5]
    inputs = [
        b.integers(shape),
        b.weights(*window, 5, 3),
        b.input("f", (2, *size, 3)),
        b.weights(5),
    ]
    return b.like("CONV_3D_TRANSPOSE", inputs, "Conv3D", "f", shape, **volume_options(**how))


@variants(
    floats={"dtype": "f", "axis": 1},
    exclusive={"dtype": np.int32, "axis": -1, "exclusive": True},
    backwards={"dtype": np.int64, "axis": 0, "exclusive": True, "reverse": True},
)
def cumsum(b, dtype, axis, **how):
    return b.like("CUMSUM", [b.input(dtype, (3, 70, 5)), b.integers(axis)], "Cumsum", **how)


@variants(floats={"dtype": "f"}, integers={"dtype": np.int32})
def sign(b, dtype):
    return b.like(
        "SIGN",
        [b.like("MAXIMUM", [b.input(dtype, (99,)), b.constant(np.array([0, -5, -5] * 33, dtype))])],
    )


@variants(
    atan2={"name": "ATAN2"},
    xor={"name": "BITWISE_XOR", "dtype": np.int32},
    stable_add={"name": "STABLEHLO_ADD"},
    stable_and={"name": "STABLEHLO_AND", "dtype": np.int32},
    stable_maximum={"name": "STABLEHLO_MAXIMUM"},
    stable_minimum={"name": "STABLEHLO_MINIMUM", "dtype": np.int32},
    stable_multiply={"name": "STABLEHLO_MULTIPLY"},
)
def pair(b, name, dtype="f"):
    return b.like(name, [b.input(dtype, (4, 33)), b.input(dtype, (4, 33))])


@variants(integers={})
def right_shift(b):
    return b.like("RIGHT_SHIFT", [b.input(np.int32, (4, 33)), whole_numbers(b, (33,), 0, 31)])


@variants(
    sum={"name": "SUM", "dtype": "f"},
    product={"name": "PROD", "dtype": "f"},
    greatest={"name": "MAX", "dtype": "f"},
    least={"name": "MIN", "dtype": np.int32},
)
def segments(b, name, dtype):
    inputs = [b.input(dtype, (9, 4)), whole_numbers(b, (9,), -1, 4), b.integers([6])]
    return b.like(f"UNSORTED_SEGMENT_{name}", inputs, shape=(6, 4))


def combiner(b, name):
    """A subgraph of two numbers. With no operator it gives the second."""
    number = b.tensor("f")
    options = {"ADD": "Add", "MUL": "Mul"}.get(name)
    return b.subgraph(lambda x, y: [b.like(name, [x, y], options) if name else y], number, number)


@variants(
    volume={"name": "MAXIMUM", "windowDimensions": [2, 3, 2], "windowStrides": [2, 1, 2]},
    dilated={"name": "MINIMUM", "windowDimensions": [1, 2, 3], "windowDilations": [1, 3, 2]},
    padded={"name": "ADD", "windowDimensions": [3, 1, 4], "padding": [2, 0, -1, 1, 1, 3]},
    spread={"name": "MUL", "windowDimensions": [1, 3, 2], "baseDilations": [2, 1, 3]},
)
def reduce_window(b, name, **how):
    inputs = [b.input("f", (5, 7, 8)), b.constant(np.float32(0.5))]
    how["bodySubgraphIndex"] = combiner(b, name)
    return b.like("STABLEHLO_REDUCE_WINDOW", inputs, "StablehloReduceWindow", **how)


@variants(
    outwards={"edgePaddingLow": [1, 0], "edgePaddingHigh": [2, 3], "interiorPadding": [0, 2]},
    inwards={"edgePaddingLow": [-1, -3], "edgePaddingHigh": [2, -1], "interiorPadding": [1, 1]},
)
def pad(b, **how):
    return b.like("STABLEHLO_PAD", [b.input("f", (4, 5)), b.weights()], "StablehloPad", **how)


@variants(
    elements={"name": None, "places": (2, 2), "updates": (2,), "inserted": [0, 1], "axes": [0, 1]},
    rows={
        "name": "STABLEHLO_ADD",
        "places": (9, 1),
        "updates": (9, 6),
        "inserted": [0],
        "axes": [0],
    },
    windows={
        "name": "STABLEHLO_MAXIMUM",
        "places": (3, 2),
        "updates": (3, 2, 3),
        "inserted": [],
        "axes": [1, 0],
    },
)
def scatter(b, name, places, updates, inserted, axes):
    """Some of the places lie beyond the table."""
    return b.like(
        "STABLEHLO_SCATTER",
        [b.input("f", (5, 6)), whole_numbers(b, places, 0, 5), b.input("f", updates)],
        "StablehloScatter",
        updateWindowDims=list(range(1, len(updates))),
        insertedWindowDims=inserted,
        scatterDimsToOperandDims=axes,
        indexVectorDim=1,
        updateComputationSubgraphIndex=combiner(b, name),
    )


@variants(
    rows={"offsetDims": [1, 2], "collapsedSliceDims": [0], "sliceSizes": [1, 6, 4]},
    windows={"offsetDims": [0, 2], "collapsedSliceDims": [2], "sliceSizes": [2, 3, 1]},
)
def gather(b, **how):
    """Some of the windows stick out of the table."""
    inputs = [b.input("f", (5, 6, 4)), whole_numbers(b, (7, 2), 0, 5, np.int64)]
    how |= {"startIndexMap": [0, 2], "indexVectorDim": 1}
    return b.like("STABLEHLO_GATHER", inputs, "StablehloGather", **how)
