# SPDX-License-Identifier: MIT
"""Random element-wise operators and reductions."""

import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from random_graph import require
from random_layers import ALL, activation
from tflite_builder import type_code

INTEGERS = "int32 int64"


def magnitude(g, x):
    return float(np.abs(g.values[x.index].astype(np.float64)).max(initial=0))


def partner(g, x, values=None, same_scale=False):
    """A tensor that broadcasts with x."""
    shape = [g.pick(extent, extent, 1) for extent in x.shape[g.pick(0, 0, g.between(0, x.rank)) :]]
    quantization = (x.scale, x.zero_point) if same_scale else g.quantization_for(x.dtype, x.scale)
    return g.fresh(x.dtype, shape, *quantization, values and values(shape), constant=g.chance())


def either_order(g, a, b):
    return g.pick([a, b], [b, a])


def add_or_sub(name, options):
    def add(g, x):
        require(x.rank <= 5)
        other = partner(g, x)
        y = g.rescaled(x, x.scale and 2 * max(x.scale, other.scale))
        fields = {"fusedActivationFunction": activation(g), "potScaleInt16": False}
        return g.apply(name, either_order(g, x, other), y, options, **fields)

    return add


def mul(g, x):
    require(x.rank <= 5 and (x.scale or magnitude(g, x) < 1e5))
    other = partner(g, x)
    y = g.rescaled(x, x.scale and x.scale * other.scale * np.iinfo(x.dtype).max)
    inputs = either_order(g, x, other)
    return g.apply("MUL", inputs, y, "Mul", fusedActivationFunction=activation(g))


def quotient(name, options=None):
    def add(g, x):
        require(x.rank <= 4 and (name == "DIV" or g.is_exact(x)))
        scale = 0.3 if x.dtype == np.float32 else 1

        def divisors(shape):
            return g.rng.choice([-7, -2, -1, 1, 2, 3, 11], shape) * scale

        return g.apply(name, [x, partner(g, x, divisors)], g.like(x), options)

    return add


def extremum(name):
    def add(g, x):
        require(x.rank <= 5)
        return g.apply(name, either_order(g, x, partner(g, x, same_scale=True)), g.like(x))

    return add


def squared_difference(g, x):
    require(x.rank <= 4 and (x.scale or magnitude(g, x) < 1e4))
    other = partner(g, x)
    y = g.rescaled(x, x.scale and 128 * max(x.scale, other.scale) ** 2)
    return g.apply("SQUARED_DIFFERENCE", [x, other], y)


def prelu(g, x):
    require(x.rank <= 4)
    return g.apply("PRELU", [x, partner(g, x)], g.rescaled(x))


def power(g, x):
    require(x.rank <= 4 and g.is_exact(x) and magnitude(g, x) < 100)
    exponents = partner(g, x, lambda shape: g.rng.choice([0, 0.5, 1, 2, 3, 1.7], shape))
    return g.apply("POW", [x, exponents], g.like(x), exact=False)


def add_n(g, x):
    others = [g.fresh(x.dtype, x.shape) for _ in range(g.between(1, 3))]
    return g.apply("ADD_N", [x, *others], g.like(x), exact=False)


def comparison(name):
    def add(g, x):
        require(x.rank <= 4 and g.is_exact(x))
        other = partner(
            g, x, lambda shape: g.rng.choice(g.values[x.index].ravel(), shape), g.chance()
        )
        # The reference shifts by a negative count for a scale of 1 or more.
        require(not x.scale or max(x.scale, other.scale) < 1)
        return g.apply(name, either_order(g, x, other), g.tensor(bool))

    return add


def logical(name):
    def add(g, x):
        require(x.rank <= 4)
        return g.apply(name, [x] if name == "LOGICAL_NOT" else [x, partner(g, x)], g.like(x))

    return add


def select(name):
    def add(g, x):
        require(1 <= x.rank <= 4)
        if name == "SELECT":
            condition = g.fresh(bool, g.pick(x.shape, x.shape[:1]))
            other = g.fresh(x.dtype, x.shape, x.scale, x.zero_point)
        else:
            condition = g.fresh(bool, [g.pick(1, extent) for extent in x.shape])
            other = partner(g, x, same_scale=True)
        return g.apply(name, [condition, *either_order(g, x, other)], g.like(x))

    return add


def unary(name, exact=True, needs_exact=False, most=np.inf):
    def add(g, x):
        require(g.is_exact(x) or not needs_exact)
        require(x.scale or magnitude(g, x) < most)
        if name in ("CEIL", "ROUND", "ELU"):
            g.resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        return g.apply(name, [x], g.rescaled(x), exact=exact)

    return add


def of_positive(name, exact):
    def add(g, x):
        require(g.is_exact(x))
        smallest = x.zero_point + 1 if x.scale else 0.01
        require(not x.scale or smallest <= np.iinfo(x.dtype).max)
        floor = g.fresh(x.dtype, [], x.scale, x.zero_point, smallest, constant=True)
        require(x.rank <= 5)
        positive = g.apply("MAXIMUM", [x, floor], g.like(x))
        return g.apply(
            name, [positive], g.tensor(x.dtype, (), *g.quantization_for(x.dtype)), exact=exact
        )

    return add


def unit_output(g, x, signed=False):
    """The quantization that LiteRT demands of a result in [0, 1] or [-1, 1]."""
    if not x.scale:
        return g.like(x)
    if x.dtype == np.int16:
        return g.tensor(np.int16, (), 1 / 32768)
    lowest = np.iinfo(x.dtype).min
    return g.tensor(x.dtype, (), *((1 / 128, lowest + 128) if signed else (1 / 256, lowest)))


def squash(name):
    def add(g, x):
        require(x.scale < 1 if x.scale else g.is_exact(x) or magnitude(g, x) < 20)
        return g.apply(name, [x], unit_output(g, x, name == "TANH"), exact=False)

    return add


def softmax(g, x):
    # The reference aborts if a row's exponentials add up to 512.
    require(x.rank >= 1 and x.shape[-1] < 500)
    require(1e-6 < x.scale < 1 if x.scale else magnitude(g, x) < 20)
    return g.apply(
        "SOFTMAX", [x], unit_output(g, x), "Softmax", exact=False, beta=g.pick(1.0, 0.6, 2.0)
    )


def along_rows(name, options=None):
    def add(g, x):
        require(1 <= x.rank <= 4 and g.is_exact(x) and magnitude(g, x) < 1e6)
        require(x.shape[-1] > 1)
        return g.apply(name, [x], g.like(x), options, exact=False)

    return add


def hard_swish(g, x):
    y = g.rescaled(x)
    require(not x.scale or (x.scale < 100 * y.scale and 1e-4 < x.scale < 10))
    return g.apply("HARD_SWISH", [x], y, exact=False)


def leaky_relu(g, x):
    return g.apply("LEAKY_RELU", [x], g.rescaled(x), "LeakyRelu", alpha=g.pick(0.1, 0.0, 1.5, -0.3))


def exp(g, x):
    require(x.scale * np.iinfo(x.dtype).max < 6 if x.scale else magnitude(g, x) < 6)
    return g.apply("EXP", [x], g.rescaled(x, x.scale and 10 / np.iinfo(x.dtype).max), exact=False)


def gelu(g, x):
    require(x.scale or g.values[x.index].max() > 0.1)
    return g.apply("GELU", [x], g.rescaled(x), "Gelu", exact=False, approximate=g.chance())


def quantize(g, x):
    require(g.is_exact(x) and (x.scale or magnitude(g, x) < 100))
    dtype = g.pick(np.int8, np.int16, *([] if x.dtype == np.int16 else [np.uint8]))
    scale = x.scale and x.scale * np.iinfo(x.dtype).max / np.iinfo(dtype).max
    return g.apply("QUANTIZE", [x], g.tensor(dtype, (), *g.quantization_for(dtype, scale)))


def dequantize(g, x):
    return g.apply("DEQUANTIZE", [x], g.tensor(np.float32))


def cast(g, x):
    require(g.is_exact(x) and magnitude(g, x) < 1e6)
    return g.apply("CAST", [x], g.tensor(g.pick(np.float32, np.int32, np.int64, bool)))


def reduction(name):
    def add(g, x):
        require(x.rank >= 1)
        axes = [axis - g.pick(0, x.rank) for axis in range(x.rank) if g.chance()] or [-1]
        count = np.prod([x.shape[axis] for axis in axes])
        adds = name in ("SUM", "MEAN")
        if x.dtype == np.float32 and adds:
            # A sum that cancels has no accuracy to promise.
            values = g.values[x.index].astype(np.float64)
            require(np.abs(values.sum(tuple(axes))).max() > 0.03 * np.sqrt(count) * magnitude(g, x))
        require(name != "REDUCE_PROD" or (count <= 3 and g.is_exact(x) and magnitude(g, x) < 1001))
        require(not adds or x.dtype != np.int16 or count < 30000)
        y = (
            g.rescaled(x, x.scale and x.scale * (count if name == "SUM" else 1))
            if adds
            else g.like(x)
        )
        exact = not adds and name != "REDUCE_PROD"
        return g.apply(name, [x, g.integers(axes)], y, "Reducer", exact=exact, keepDims=g.chance())

    return add


def index_of(name, options):
    def add(g, x):
        require(x.rank >= 1 and g.is_exact(x))
        dtype = g.pick(np.int32, np.int64)
        axis = g.integers([g.between(-x.rank, x.rank - 1)])
        return g.apply(name, [x, axis], g.tensor(dtype), options, outputType=type_code(dtype))

    return add


COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
ARITHMETIC = {
    **{name: (comparison(name), f"float32 uint8 int8 {INTEGERS}") for name in COMPARISONS},
    **{name: (logical(name), "bool") for name in ("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT")},
    **{name: (reduction(name), "bool") for name in ("REDUCE_ALL", "REDUCE_ANY")},
    **{
        name: (reduction(name), f"{ALL} {INTEGERS}")
        for name in ("MEAN", "REDUCE_MAX", "REDUCE_MIN")
    },
    **{name: (extremum(name), f"{ALL} {INTEGERS}") for name in ("MAXIMUM", "MINIMUM")},
    **{name: (select(name), f"{ALL} {INTEGERS} bool") for name in ("SELECT", "SELECT_V2")},
    **{name: (squash(name), ALL) for name in ("LOGISTIC", "TANH")},
    **{name: (unary(name), ALL) for name in ("RELU", "RELU6")},
    **{name: (unary(name), "float32 uint8 int8") for name in ("RELU_0_TO_1", "RELU_N1_TO_1")},
    **{name: (unary(name, needs_exact=True), "float32") for name in ("CEIL", "FLOOR", "ROUND")},
    **{name: (unary(name, exact=False, needs_exact=True), "float32") for name in ("COS", "SIN")},
    "ABS": (unary("ABS"), "float32 int8 int16 int32"),
    "ADD": (add_or_sub("ADD", "Add"), f"{ALL} {INTEGERS}"),
    "ADD_N": (add_n, "float32 int32"),
    "ARG_MAX": (index_of("ARG_MAX", "ArgMax"), "float32 uint8 int8 int32 bool"),
    "ARG_MIN": (index_of("ARG_MIN", "ArgMin"), "float32 uint8 int8 int32 bool"),
    "CAST": (cast, f"{ALL} {INTEGERS} bool"),
    "DEQUANTIZE": (dequantize, "uint8 int8 int16"),
    "DIV": (quotient("DIV", "Div"), "float32 int32"),
    "ELU": (unary("ELU", exact=False), "float32 int8"),
    "EXP": (exp, "float32 int8 int16"),
    "FLOOR_DIV": (quotient("FLOOR_DIV"), "float32 int32"),
    "FLOOR_MOD": (quotient("FLOOR_MOD"), f"float32 {INTEGERS}"),
    "GELU": (gelu, ALL),
    "HARD_SWISH": (hard_swish, "float32 uint8 int8"),
    "L2_NORMALIZATION": (along_rows("L2_NORMALIZATION", "L2Norm"), "float32"),
    "LEAKY_RELU": (leaky_relu, ALL),
    "LOG": (of_positive("LOG", exact=False), "float32 int8 int16"),
    "LOG_SOFTMAX": (along_rows("LOG_SOFTMAX"), "float32"),
    "MUL": (mul, f"{ALL} {INTEGERS}"),
    "NEG": (unary("NEG"), f"float32 {INTEGERS}"),
    "POW": (power, "float32"),
    "PRELU": (prelu, "float32 uint8 int8"),
    "QUANTIZE": (quantize, ALL),
    "REDUCE_PROD": (reduction("REDUCE_PROD"), f"float32 {INTEGERS}"),
    "RSQRT": (of_positive("RSQRT", exact=True), "float32 int8 int16"),
    "SOFTMAX": (softmax, ALL),
    "SQRT": (of_positive("SQRT", exact=True), "float32"),
    "SQUARE": (unary("SQUARE", most=1e6), "float32"),
    "SQUARED_DIFFERENCE": (squared_difference, "float32 int8 int32"),
    "SUB": (add_or_sub("SUB", "Sub"), f"{ALL} {INTEGERS}"),
    # The reference reads a signed quantized SUM's bytes as unsigned; test_special_cases has those.
    "SUM": (reduction("SUM"), f"float32 uint8 {INTEGERS}"),
}
