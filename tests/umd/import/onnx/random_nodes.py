# SPDX-License-Identifier: MIT
"""Seeded random nodes of each mapped operator, with special values and extreme integers.

They keep clear of what ONNX Runtime gets wrong, which test_beyond_reference.py has.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from onnx import helper, numpy_helper

FLOATS = ["float32", "float32", "float32", "float16"]
WIDE = ["int32", "int64"]
NUMBERS = [*FLOATS, *WIDE, "int8", "uint8", "int16", "uint16", "uint32"]
ORDERED = [*FLOATS, *WIDE, "int8", "uint8"]
ANY = [*ORDERED, "bool"]
NOT_FINITE = [np.nan, np.inf, -np.inf]
EDGES = [0, -0.0, 1, -1, 0.5, -2.5, 1e-40, 1e-6, 20, -20, 89, -104, 300.7, 7e4, 2**31, -3e9, 1e19]
EDGES += [3.4e38, -3.4e38]

GENERATORS = {}


@dataclass
class Fixed:
    """An operand that is always an initializer."""

    array: np.ndarray


@dataclass
class Node:
    inputs: list
    attributes: dict = field(default_factory=dict)
    opset: int = 21
    outputs: int = 1
    steps: int = 0  # by which a quantized result may differ
    keeps_shapes: bool = False  # if ONNX Runtime is right for these alone


def generates(names):
    def register(function):
        GENERATORS.update(dict.fromkeys(names.split(), function))
        return function

    return register


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def flag(self):
        return self.number(0, 1)

    def shape(self, lowest_rank=0, highest_rank=4):
        rank = self.number(lowest_rank, highest_rank)
        return [self.pick(1, 2, 3, 4, 5, 7 if rank > 2 else 37) for _ in range(rank)]

    def within(self, shape):
        """A shape that broadcasts to this one."""
        return [self.pick(n, n, 1) for n in shape[self.pick(0, self.number(0, len(shape))) :]]

    def axis(self, shape):
        return self.number(-len(shape), len(shape) - 1)

    def axes(self, rank):
        chosen = self.rng.permutation(rank)[: self.number(1, rank)]
        return [int(axis) - rank * self.flag() for axis in chosen]

    def sprinkled(self, array, values, share):
        with np.errstate(over="ignore"):
            others = self.rng.choice(np.array(values).astype(array.dtype), array.shape)
        return np.where(self.rng.random(array.shape) < share, others, array)

    def plain(self, shape, dtype="float32"):
        if dtype.startswith("float"):
            return np.asarray(self.rng.normal(0, 2, shape), dtype)
        low = 0 if dtype[0] in "ub" else -9
        return np.asarray(self.rng.integers(low, 2 if dtype == "bool" else 10, shape), dtype)

    def tainted(self, shape, dtype="float32", values=NOT_FINITE):
        """For sums, whose order decides what overflows: a few values that are not finite."""
        array = self.plain(shape, dtype)
        return self.sprinkled(array, values, self.pick(0, 2 / max(array.size, 4)))

    def wild(self, shape, dtype="float32"):
        array = self.plain(shape, dtype)
        if dtype == "bool":
            return array
        if dtype.startswith("float"):
            return self.sprinkled(array, NOT_FINITE + EDGES, self.pick(0, 0.5, 0.5))
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = [low, low + 1, high, high - 1, high // 2 + 2, high // 127, high // 1023 + 2]
        return self.sprinkled(array, edges, self.pick(0, 0.5, 0.5))


def integers(values):
    return Fixed(np.array(values, np.int64))


@generates(
    "Ceil Cos Cosh Erf Exp Floor HardSwish IsNaN Log Mish Reciprocal Round Sigmoid Sin Sinh"
    " Softplus Softsign Sqrt Tan Tanh"
)
def function(d, op):
    return Node([d.wild(d.shape(), d.pick(*FLOATS))])


@generates("Abs Neg Relu Sign Identity Shape Size")
def function_of_numbers(d, op):
    return Node([d.wild(d.shape(), d.pick(*NUMBERS))])


@generates("Celu Elu Gelu HardSigmoid IsInf LeakyRelu Selu Shrink Swish ThresholdedRelu")
def function_with_settings(d, op):
    alpha = d.pick(0.0, 0.1, 0.5, 1.0, 2.5, -1.5)
    attributes = {
        "Gelu": {"approximate": d.pick("none", "tanh")},
        "IsInf": {"detect_negative": d.flag(), "detect_positive": d.flag()},
        "Shrink": {"bias": alpha, "lambd": d.pick(0.5, 1.0)},
        "Celu": {"alpha": d.pick(0.5, 1.0, 3.0)},
    }.get(op, {"alpha": alpha})
    return Node([d.wild(d.shape())], attributes, 24)


@generates("Cast CastLike")
def cast(d, op):
    target = d.pick(*NUMBERS, "bool")
    x = d.wild(d.shape(), d.pick(*NUMBERS, "bool"))
    if target == "uint32" and x.dtype.kind == "f":
        x = np.abs(d.plain(x.shape, x.dtype.name))
    if op == "CastLike":
        return Node([x, d.plain([1], target)])
    return Node([x], {"to": helper.np_dtype_to_tensor_dtype(np.dtype(target))})


@generates("Clip")
def clip(d, op):
    dtype = d.pick(*ORDERED, "uint32")
    return Node([d.wild(d.shape(), dtype), *(d.pick(None, d.wild([], dtype)) for _ in "lh")])


@generates("Dropout")
def dropout(d, op):
    return Node([d.wild(d.shape()), Fixed(np.float32(d.pick(0, 0.5, 1)))], outputs=d.number(1, 2))


def operands(d, dtype, count=2):
    shape = d.shape()
    return [d.wild(d.within(shape), dtype) for _ in range(count)]


@generates("Add Sub Mul Equal Greater GreaterOrEqual Less LessOrEqual")
def arithmetic(d, op):
    return Node(operands(d, d.pick(*NUMBERS)))


@generates("Div Mod")
def division(d, op):
    a, b = operands(d, d.pick(*NUMBERS))
    if a.dtype.kind != "f":
        b[(b == -1) & (a == np.iinfo(a.dtype).min).any()] = 3
        b[(b == 0) & (d.number(0, 3) > 0)] = 7
    return Node([a, b], {"fmod": d.flag()} if op == "Mod" else {}, d.pick(21, 28))


@generates("Max Min Mean Sum")
def variadic(d, op):
    if op in ("Max", "Min"):
        return Node(operands(d, d.pick(*ORDERED), d.number(1, 3)))
    return Node(operands(d, "float32", d.number(1, 3)))


@generates("And Or Xor Not")
def logic(d, op):
    return Node(operands(d, "bool", 1 if op == "Not" else 2))


@generates("PRelu")
def prelu(d, op):
    shape = d.shape()
    return Node([d.wild(shape), d.wild(d.within(shape))])


@generates("Pow")
def power(d, op):
    shape = d.shape()
    if d.number(0, 3) == 0:
        return Node([d.wild([*shape, 2], d.pick(*WIDE)), integers(d.pick(2, 3))], keeps_shapes=True)
    if d.number(0, 3) == 0:
        base, exponent = d.plain(shape, d.pick(*WIDE)), d.plain(d.within(shape), d.pick(*WIDE))
        base[base == 0] = 2
        return Node([base, d.pick(exponent, Fixed(exponent.astype("f")))])
    exponent = d.pick(
        Fixed(np.float32(d.pick(0, 0.5, 1, 2, 3, -1, 7))),
        d.wild(d.within(shape)),
        d.wild(d.within(shape), "int32"),
    )
    return Node([d.wild(shape), exponent])


@generates("Where")
def where(d, op):
    shape, dtype = d.shape(), d.pick(*ORDERED)
    return Node([d.wild(d.within(shape), each) for each in ("bool", dtype, dtype)])


@generates("Constant ConstantOfShape")
def constant(d, op):
    value = {"value": numpy_helper.from_array(d.wild([1], d.pick(*ANY)))}
    return Node([] if op == "Constant" else [integers(d.shape(1))], value)


@generates("Range")
def steps(d, op):
    if d.flag():
        start, delta = d.pick(0, 0.1, -3.3), d.pick(0.1, 0.3, 1, -0.7, 0)
        values = np.float32([start, start + delta * d.number(-2, 60), delta])
    else:
        start, delta = d.pick(0, 2**53 + 1, -(2**62)), d.pick(1, -3, 2**55 + 1, 0)
        values = np.int64([start, start + delta * d.number(-2, 60) + d.number(-1, 1), delta])
    # ONNX's checker refuses a list of one number, but ONNX Runtime's kernel takes it.
    return Node([Fixed(value) for value in values], keeps_shapes=True)


def indices(d, shape, extents, dtype="int64"):
    """Some are negative or repeated, and now and then one is out of range."""
    extents = np.broadcast_to(extents, shape)
    picked = np.asarray(d.rng.integers(-extents, extents), dtype)
    if d.number(0, 4) == 0:
        at = tuple(d.number(0, n - 1) for n in shape)
        far = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 2**31 + 1]
        picked[at] = d.pick(extents[at], -extents[at] - 1, *far)
    return picked


@generates("Gather GatherElements")
def gather(d, op):
    shape = d.shape(1)
    axis = d.axis(shape)
    picks = d.shape(0, 2) if op == "Gather" else [d.number(1, n) for n in shape]
    chosen = indices(d, picks, shape[axis], d.pick(*WIDE))
    return Node([d.wild(shape, d.pick(*ANY)), chosen], {"axis": axis})


@generates("Trilu")
def triangle(d, op):
    x = d.wild(d.shape(2), d.pick("float32", "bool", *WIDE))
    return Node([x, d.pick(None, d.wild([], "int64"))], {"upper": d.flag()})


@generates("Concat Expand Flatten Reshape Squeeze Tile Transpose Unsqueeze")
def layout(d, op):
    shape, dtype = d.shape(1), d.pick(*ANY)
    x = d.wild(shape, dtype)
    return {
        "Concat": Node([x, d.wild(shape, dtype)], {"axis": d.axis(shape)}),
        "Expand": Node([d.wild(d.within(shape), dtype), integers(d.within(shape))]),
        "Flatten": Node([x], {"axis": d.axis(shape)}),
        "Reshape": Node([x, integers([d.pick(0, -1, 2, n) for n in shape])]),
        "Squeeze": Node([x, d.pick(None, integers([d.axis(shape)]))]),
        "Tile": Node([x, integers([d.number(0, 3) for _ in shape])]),
        "Transpose": Node([x], {"perm": d.rng.permutation(len(shape)).tolist()}),
        "Unsqueeze": Node([x, integers([d.number(-6, 6), d.number(-2, 2)])]),
    }[op]


@generates("DepthToSpace SpaceToDepth")
def blocks(d, op):
    size = d.number(1, 3)
    factors = [1, size * size, 1, 1] if op == "DepthToSpace" else [1, 1, size, size]
    mode = {"mode": d.pick("DCR", "CRD")} if op == "DepthToSpace" else {}
    return Node([d.wild(np.multiply(d.shape(4), factors))], {"blocksize": size} | mode)


@generates("Slice")
def strided(d, op):
    shape = d.shape(1)
    axes = [*d.axes(len(shape)), *d.pick([], [], [], [0])]
    far = [2**63 - 1, -(2**63), 2**31 - 1, 2**32 + 1]
    starts, ends = ([d.pick(d.number(-8, 8), d.pick(*far)) for _ in axes] for _ in "se")
    strides = [d.pick(1, 1, 2, -1, -3, 2**31) for _ in axes]
    return Node([d.wild(shape, d.pick(*ANY)), *map(integers, (starts, ends, axes, strides))])


@generates("Split")
def split(d, op):
    shape, count = d.shape(1), d.number(1, 3)
    axis = d.axis(shape)
    x = d.wild(shape, d.pick(*ANY))
    sizes = integers(d.rng.multinomial(shape[axis], [1 / count] * count))
    return d.pick(
        Node([x, sizes], {"axis": axis}, outputs=count),
        Node([x], {"axis": axis}, 13, count),
        Node([x], {"axis": axis, "num_outputs": count}, outputs=count),
    )


@generates("Pad")
def pad(d, op):
    shape, dtype = d.shape(1), d.pick("float32", "int8", "uint8", *WIDE)
    amounts = [d.number(-(n > 2), 3) for n in shape * 2]
    mode = d.pick("constant", "constant", "edge", "reflect", "wrap")
    return Node([d.wild(shape, dtype), integers(amounts), d.wild([], dtype)], {"mode": mode})


def folding(d, x):
    axes = d.pick(None, integers([]), *[integers(d.axes(x.ndim))] * 3)
    return Node([x, axes], {"keepdims": d.flag(), "noop_with_empty_axes": d.flag()})


@generates("ReduceL1 ReduceMean ReduceProd ReduceSum ReduceSumSquare")
def sums(d, op):
    shape, dtype = d.shape(1, 2 if op == "ReduceProd" else 4), d.pick(*FLOATS[1:], *WIDE)
    if dtype in WIDE:
        x = d.wild(shape, "int32").astype(dtype)
        if op in ("ReduceProd", "ReduceSumSquare"):
            x = d.sprinkled(np.sign(x), [np.iinfo(dtype).max // 2 + 1], 0.1)
            x[x == 0] = 2
        return folding(d, x)
    return folding(d, d.tainted([min(n, 5) for n in shape] if op == "ReduceProd" else shape, dtype))


@generates("ReduceL2 ReduceLogSum ReduceLogSumExp")
def functions_of_sums(d, op):
    make = d.wild if op == "ReduceLogSumExp" else d.tainted
    x = make(d.shape(1))
    x[np.isnan(x) & np.isposinf(x).any()] = 0
    return folding(d, np.abs(x) if op == "ReduceLogSum" else x)


@generates("ReduceMax ReduceMin")
def extremes(d, op):
    x = d.wild(d.shape(1), d.pick(*ANY))
    x[x != x] = 0
    return folding(d, x)


@generates("ArgMax ArgMin")
def position(d, op):
    x = d.wild(d.shape(1), d.pick(*ORDERED))
    settings = {"axis": d.axis(x.shape), "keepdims": d.flag(), "select_last_index": d.flag()}
    return Node([x], settings)


@generates("Hardmax LogSoftmax Softmax LpNormalization")
def along_rows(d, op):
    x = d.tainted(d.shape(1), values=NOT_FINITE[op == "Hardmax" :])
    order = {"p": d.number(1, 2)} if op == "LpNormalization" else {}
    return Node([x], {"axis": d.axis(x.shape)} | order, d.pick(11, 21))


@generates("CumSum")
def scan(d, op):
    shape = d.shape(1)
    x = d.pick(d.tainted(shape), d.wild(shape, d.pick(*WIDE)))
    return Node([x, integers(d.axis(shape))], {"exclusive": d.flag(), "reverse": d.flag()})


@generates("GlobalAveragePool GlobalMaxPool")
def global_pool(d, op):
    return Node([d.tainted(d.shape(3), values=NOT_FINITE if "Average" in op else [np.inf])])


def sliding(d):
    """The shape of an input, and a window's attributes."""
    window = [d.number(1, 4) for _ in range(d.number(1, 2))]
    shape = [d.number(1, 2), d.pick(2, 4, 6), *(n + d.number(0, 7) for n in window)]
    attributes = {"kernel_shape": window, "strides": [d.number(1, n) for n in window]}
    pads = {"pads": [d.number(0, n - 1) for n in window * 2]}
    automatic = {"auto_pad": d.pick("VALID", "SAME_UPPER", "SAME_LOWER")}
    return shape, attributes | d.pick(pads, pads, automatic)


@generates("AveragePool MaxPool")
def pool(d, op):
    shape, attributes = sliding(d)
    attributes["ceil_mode"] = d.flag()
    if op == "AveragePool":
        return Node([d.tainted(shape)], attributes | {"count_include_pad": d.flag()})
    x = d.pick(d.tainted(shape, values=[np.inf]), d.wild(shape, d.pick("int8", "uint8")))
    return Node([x], attributes)


@generates("Conv ConvTranspose")
def convolution(d, op):
    shape, attributes = sliding(d)
    groups, each = d.pick(1, 2, shape[1]), d.number(1, 3)
    channels = [groups * each, shape[1] // groups] if op == "Conv" else [shape[1], each]
    weights = d.plain(channels + attributes["kernel_shape"])
    bias = d.pick(None, d.tainted([groups * each]))
    return Node([d.tainted(shape), weights, bias], attributes | {"group": groups})


@generates("Gemm")
def gemm(d, op):
    m, k, n = d.shape(3, 3)
    flips = {"transA": d.flag(), "transB": d.flag()}
    a = d.tainted([k, m] if flips["transA"] else [m, k])
    b = d.tainted([n, k] if flips["transB"] else [k, n])
    factors = {"alpha": d.pick(1.0, 1.0, -0.5), "beta": d.pick(1.0, 0.0, 2.0)}
    return Node([a, b, d.pick(None, d.tainted(d.within([m, n])))], flips | factors)


@generates("MatMul")
def product(d, op):
    batch, (m, k, n) = d.shape(0, 2), d.shape(3, 3)
    left, right = d.pick([k], [*d.within(batch), m, k]), d.pick([k], [*d.within(batch), k, n])
    return Node([d.tainted(left), d.tainted(right)])


@generates("BatchNormalization GroupNormalization InstanceNormalization")
def by_channel(d, op):
    shape = [d.number(1, 2), d.pick(2, 6), *(n + 2 for n in d.shape(1, 2))]
    inputs = [d.tainted(shape), d.plain(shape[1:2]), d.plain(shape[1:2])]
    if op == "BatchNormalization":
        inputs += [d.plain(shape[1:2]), np.abs(d.plain(shape[1:2]))]
    return Node(inputs, {"num_groups": 2} if op == "GroupNormalization" else {})


@generates("LayerNormalization RMSNormalization")
def by_row(d, op):
    shape = [n + 2 for n in d.shape(1, 3)]
    axis, is_rms = d.axis(shape), op == "RMSNormalization"
    bias = [] if is_rms else [d.pick(None, d.plain(shape[axis:]))]
    inputs = [d.tainted(shape, values=[np.nan]), d.plain(shape[axis:]), *bias]
    return Node(inputs, {"axis": axis}, 23, 1 if is_rms else d.pick(1, 3))


@generates("LRN")
def local_response(d, op):
    return Node([d.plain(d.shape(4))], {"size": d.pick(1, 3, 5), "alpha": d.pick(1e-4, 0.5)})


TRANSFORMATIONS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"]
TRANSFORMATIONS += ["align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@generates("Resize Upsample")
def resize(d, op):
    mode = d.pick("nearest", "linear", "cubic" if op == "Resize" else "nearest")
    shape = [1, 2, d.number(2, 12), d.pick(d.number(2, 40), d.number(2, 3000))]
    x = d.wild(shape, d.pick("float32", "uint8")) if mode == "nearest" else d.plain(shape)
    factors = [d.pick(2, 3, 1.5, 10 / 3, 0.6, 1.15, d.rng.uniform(0.5, 3)) for _ in "hw"]
    scales = Fixed(np.float32([1, 1, *factors]))
    if mode == "linear":
        x = d.tainted(shape)
    if op == "Upsample" or (mode != "cubic" and d.number(0, 5) == 0):
        return Node([x, scales], {"mode": mode}, 9 if op == "Upsample" else 10)
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": d.pick(*TRANSFORMATIONS),
        "nearest_mode": d.pick(*ROUNDINGS),
        "exclude_outside": d.flag() if mode == "cubic" else 0,
    }
    if d.flag():
        return Node([x, None, scales], attributes)
    sizes = [math.floor(n * factor) for n, factor in zip(shape[2:], factors, strict=True)]
    sizes = [new + (new == old) for old, new in zip(shape[2:], sizes, strict=True)]
    policy = d.pick("stretch", "stretch", "not_larger", "not_smaller")
    attributes |= {"axes": [2, 3], "keep_aspect_ratio_policy": policy}
    return Node([x, None, None, integers(sizes)], attributes)


@generates("TopK")
def top_k(d, op):
    shape = d.shape(1)
    axis, dtype = d.axis(shape), d.pick(*FLOATS, *WIDE)
    x = d.tainted(shape, dtype, [np.inf, -np.inf, 0]) if dtype in FLOATS else d.wild(shape, dtype)
    k = np.array([d.number(0, shape[axis] + 1)])
    return Node([x, k], {"axis": axis, "largest": d.flag()}, outputs=2)


@generates("NonMaxSuppression")
def suppression(d, op):
    pictures, boxes = d.number(1, 2), d.pick(1, 9, 300)
    inputs = [d.plain([pictures, boxes, 4]), d.plain([pictures, d.number(1, 3), boxes]).round(1)]
    inputs += [np.array([d.pick(-1, 0, 3, 50, 2**63 - 1)]), np.float32([d.pick(0, 0.2, 1)])]
    inputs += [np.float32([0.5])]
    return Node(inputs[: d.pick(2, 3, 4, 5, 5)], {"center_point_box": d.flag()})


@generates("Unique")
def unique(d, op):
    dtype = d.pick("float32", "int64", "int8")
    shape = d.shape(1)
    if d.flag():
        return Node([d.plain(shape, dtype).round()], {"sorted": d.flag()}, outputs=4)
    x = (d.rng.random(shape) < d.pick(0.03, 0.5)).astype(dtype)
    return Node([x], {"sorted": d.flag(), "axis": d.axis(shape)}, outputs=4)


def scale(d, shape=()):
    return np.asarray(10 ** d.rng.uniform(-4, 2, shape), np.float32)


@generates("DequantizeLinear QuantizeLinear")
def quantization(d, op):
    shape, dtype = d.shape(1), d.pick("int8", "uint8", "int16", "uint16")
    axis = d.axis(shape)
    each = d.pick([], [shape[axis]])
    x = d.wild(shape, "float32" if op == "QuantizeLinear" else dtype)
    return Node([x, scale(d, each), d.wild(each, dtype)], {"axis": axis})


@generates("QLinearConv QLinearMatMul")
def quantized_product(d, op):
    shape, attributes = sliding(d)
    dtype = d.pick("int8", "uint8")
    weights = [3, shape[1], *attributes["kernel_shape"]] if op == "QLinearConv" else [shape[-1], 3]

    def parameters():
        return [Fixed(scale(d)), Fixed(d.wild([], dtype))]

    inputs = [d.wild(shape, dtype), *parameters(), d.wild(weights, dtype), *parameters()]
    if op == "QLinearMatMul":
        return Node([*inputs, *parameters()], steps=1)
    bias = d.plain([3], "int32") * np.int32(d.pick(1, 10**4, 10**8))
    return Node([*inputs, *parameters(), bias], attributes, steps=1)


@generates("GridSample")
def grid_sample(d, op):
    rank, opset, batch = d.pick(2, 2, 3), d.pick(16, 20, 22), d.number(1, 2)
    rank = 2 if opset == 16 else rank
    prefix = "bi" if opset == 16 else ""
    mode = d.pick("nearest", prefix + "linear", prefix + ("cubic" if rank == 2 else "linear"))
    x = d.tainted([batch, d.pick(1, 3, 9), *(d.number(1, 6) for _ in range(rank))])
    grid = d.plain([batch, *(d.number(1, 5) for _ in range(rank)), rank]) / 2
    grid = d.sprinkled(grid, [*NOT_FINITE, -1, 0, 0.5, 1, 2, -3], d.pick(0, 0.3))
    padding = d.pick("zeros", "border", "reflection")
    return Node(
        [x, grid], {"mode": mode, "padding_mode": padding, "align_corners": d.flag()}, opset
    )


@generates("AffineGrid")
def affine_grid(d, op):
    rank, batch = d.pick(2, 3), d.number(1, 3)
    size = integers([batch, 2, *(d.number(1, 6) for _ in range(rank))])
    return Node([d.plain([batch, rank, rank + 1]), size], {"align_corners": d.flag()})


@generates("RoiAlign")
def roi_align(d, op):
    x = d.plain([2, d.pick(1, 3), d.number(1, 9), d.number(1, 9)])
    count, opset = d.number(1, 4), d.pick(10, 16, 16)
    boxes = d.sprinkled(d.plain([count, 4]) * 2 + np.float32([1, 1, 7, 7]), [-1, 0, 4], 0.2)
    attributes = {
        "mode": d.pick("avg", "max"),
        "output_height": d.number(1, 4),
        "output_width": d.number(1, 4),
        "sampling_ratio": d.number(0, 3),
        "spatial_scale": d.pick(1.0, 0.5, 0.3),
    }
    if attributes["sampling_ratio"] == 0:
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] - 0.5)
    if opset > 10:
        attributes["coordinate_transformation_mode"] = d.pick("half_pixel", "output_half_pixel")
    return Node([x, boxes, d.rng.integers(0, d.pick(2, 2, 2, 3), count)], attributes, opset)


@generates("DFT")
def dft(d, op):
    shape, inverse, onesided = d.shape(1, 3), d.flag(), d.flag()
    axis = d.number(0, len(shape) - 1)
    shape[axis] = d.pick(2, 3, 8, 12, 67)
    x = d.plain([*shape, 1 + inverse if onesided else d.number(1, 2)])
    length = 2 * shape[axis] - d.number(1, 2) if inverse and onesided else d.pick(1, 4, 7, 30)
    length = d.pick(None, integers(length))
    axis -= d.flag() * x.ndim
    attributes = {"inverse": inverse, "onesided": onesided}
    if d.flag():
        return Node([x, length], attributes | {"axis": axis}, 17)
    return Node([x, length, integers(axis)], attributes)


@generates("STFT")
def stft(d, op):
    length, onesided = d.pick(1, 4, 6, 15, 16), d.flag()
    x = d.plain([d.number(1, 2), length + d.number(0, 40), 1 if onesided else d.number(1, 2)])
    frame = d.pick([d.plain([length])], [None, integers(length)])
    return Node([x, integers(d.pick(1, 3, 4, 16, 99)), *frame], {"onesided": onesided})


@generates("BlackmanWindow HammingWindow HannWindow")
def window(d, op):
    return Node([integers(d.pick(1, 2, 5, 16, 400))], {"periodic": d.flag()})


@generates("MelWeightMatrix")
def mel_weight_matrix(d, op):
    sizes = [d.pick(1, 8, 64, 80), d.pick(16, 31, 400, 512), d.pick(16000, 44100)]
    edges = [d.pick(0, 20, 125), d.pick(3800, 7500, 8000)]
    return Node([*map(integers, sizes), *(Fixed(np.float32(edge)) for edge in edges)])
