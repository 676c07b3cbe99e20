# SPDX-License-Identifier: MIT
"""Seeded nodes of the operators that ONNX Runtime's quantizers write."""

import copy

import ml_dtypes
import numpy as np
import onnx
import onnxruntime as ort
from onnx_support import CPU, options_of, source_of

BYTES = ["uint8", "int8"]
# The operands' types for which ONNX Runtime has every kind of product.
PAIRS = [("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")]
# Functions that fill a Sample, by how near its results must be.
EXACT, WITHIN_A_STEP = {}, {}


# For each kind of product, the places of its weights and of their zero points.
WEIGHTS = {
    "ConvInteger": [(1, 3)],
    "DynamicQuantizeLSTM": [(1, 9), (2, 11)],
    "DynamicQuantizeMatMul": [(1, 3)],
    "MatMulInteger": [(1, 3)],
    "MatMulIntegerToFloat": [(1, 5)],
    "QAttention": [(1, 7)],
    "QGemm": [(3, 5)],
    "QLinearConv": [(3, 5)],
}


def on_cpu(model, feed):
    """With only AVX2, ONNX Runtime saturates its sums of uint8 times int8. So it is given such
    weights as the uint8 that stand for the same numbers.
    """
    model = copy.deepcopy(model) if isinstance(model, onnx.ModelProto) else onnx.load(model)
    graph = model.graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer} | feed
    for number, node in enumerate(graph.node):
        for places in WEIGHTS.get(node.op_type, []):
            node.input.extend([""] * (places[1] + 1 - len(node.input)))
            x, weights = (arrays.get(node.input[i], np.uint8(0)) for i in (0, places[0]))
            for i in places if x.dtype != np.int8 and weights.dtype == np.int8 else []:
                moved = np.uint8(np.int32(arrays.get(node.input[i], 0)) + 128)
                node.input[i] = f"unsigned {number} {i}"
                graph.initializer.append(onnx.numpy_helper.from_array(moved, node.input[i]))
    return ort.InferenceSession(source_of(model), options_of(), providers=CPU).run(None, feed)


def among(table):
    def add(function):
        table[function.__name__] = function
        return function

    return add


class Sample:
    """A model that is being made up, and its inputs."""

    def __init__(self, *seed):
        self.random = np.random.default_rng(list(repr(seed).encode()))
        self.nodes, self.constants, self.feed = [], {}, {}

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def size(self, most=40):
        return int(self.random.integers(1, most + 1))

    def reals(self, *shape, dtype="f"):
        return self.random.standard_normal(shape).astype(dtype)

    def scales(self, *shape, dtype="f"):
        return np.asarray(self.random.uniform(0.01, 0.04, shape), dtype)

    def steps(self, dtype, *shape):
        limits = ml_dtypes.iinfo(dtype)
        return np.asarray(self.random.integers(limits.min, limits.max + 1, shape)).astype(dtype)

    def _name(self, table, array):
        if array is None:
            return ""
        name = f"t{len(self.constants) + len(self.feed)}"
        table[name] = np.asarray(array)
        return name

    def fed(self, array):
        return self._name(self.feed, array)

    def fixed(self, array):
        return self._name(self.constants, array)

    def either(self, array):
        return self.pick(self.fed, self.fixed)(array)

    def maybe(self, array):
        return self.pick(array, array, None)

    def parameters(self, dtype):
        return [self.fixed(self.scales()), self.fixed(self.steps(dtype))]

    def quantized(self, dtype, *shape):
        return [self.fed(self.steps(dtype, *shape)), *self.parameters(dtype)]

    def node(self, kind, inputs, outputs=1, **attributes):
        domain, _, kind = kind.rpartition(".")
        names = [f"y{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(onnx.helper.make_node(kind, inputs, names, domain=domain, **attributes))
        return names[0]

    def model(self):
        helper = onnx.helper
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feed.items()
        ]
        outputs = map(helper.make_empty_tensor_value_info, self.nodes[-1].output)
        constants = [onnx.numpy_helper.from_array(x, name) for name, x in self.constants.items()]
        graph = helper.make_graph(self.nodes, "g", inputs, list(outputs), constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@among(EXACT)
def dynamic_quantize_linear(s):
    x = s.reals(*s.pick((), (s.size(),), (s.size(), s.size(), 7))) * s.pick(1e-20, 1, 1e20)
    x = s.pick(x, x, abs(x), -abs(x), 0 * x, np.round(x * 40))
    s.node("DynamicQuantizeLinear", [s.fed(np.float32(x))], 3)


def matrices(s):
    """Their shapes, and that of b's parameters."""
    m, k, n = s.size(), s.size(200), s.size(70)
    a, b = s.pick(((m, k), (k, n)), ((2, m, k), (k, n)), ((k,), (k, n)), ((2, 1, m, k), (3, k, n)))
    return a, b, s.pick((), (1,), (n,) if len(b) == 2 else (3, 1, n))


@among(EXACT)
def matmul_integer(s):
    first, second = s.pick(*PAIRS)
    a, b, columns = matrices(s)
    zeros = [s.either(s.maybe(z)) for z in (s.steps(first), s.steps(second, *columns))]
    s.node("MatMulInteger", [s.fed(s.steps(first, *a)), s.either(s.steps(second, *b)), *zeros])


@among(EXACT)
def matmul_integer_to_float(s):
    first, second = s.pick(*PAIRS)
    a, b, columns = matrices(s)
    operands = [s.fed(s.steps(first, *a)), s.either(s.steps(second, *b))]
    scales = [s.either(s.scales()), s.fixed(s.scales(*columns))]
    rest = [s.steps(first), s.steps(second, *columns), s.reals(b[-1])]
    rest = [s.either(s.maybe(x)) for x in rest]
    s.node("com.microsoft.MatMulIntegerToFloat", [*operands, *scales, *rest])


@among(EXACT)
def dynamic_quantize_matmul(s):
    dtype = s.pick(*BYTES)
    a, b, columns = matrices(s)
    rest = [s.steps(dtype, *b), s.scales(*columns), s.maybe(s.steps(dtype, *columns))]
    inputs = [s.fed(s.reals(*a)), *map(s.fixed, rest), s.fixed(s.maybe(s.reals(b[-1])))]
    s.node("com.microsoft.DynamicQuantizeMatMul", inputs)


@among(EXACT)
def conv_integer(s):
    axes, groups, depth = s.pick(1, 2, 2, 3), s.pick(1, 1, 2, 8), s.pick(1, 3, 16)
    first, second = s.pick(*PAIRS)
    x = s.steps(first, s.size(2), groups * depth, *(6 + s.size(5) for _ in range(axes)))
    weights = s.steps(second, groups * s.size(5), depth, *(s.size(3) for _ in range(axes)))
    attributes = {"strides": [s.size(2) for _ in range(axes)], "group": groups}
    attributes |= s.pick(
        {"auto_pad": "SAME_UPPER"},
        {"pads": [s.size(3) - 1 for _ in range(2 * axes)], "dilations": [s.size(2)] * axes},
    )
    zeros = [s.either(s.steps(first)), s.either(s.maybe(s.steps(second)))]
    s.node("ConvInteger", [s.fed(x), s.either(weights), *zeros], **attributes)


@among(EXACT)
def attention(s):
    batch, length, width, heads = s.size(2), s.size(9), s.size(), s.size(3)
    dtype, n = s.pick(*BYTES), 3 * heads * 8
    columns = s.pick((), (n,))
    weights = [s.steps(dtype, width, n), s.reals(n), s.scales() / 4, s.scales(*columns) / 4]
    lengths = s.maybe(s.random.integers(1, length + 1, batch, "int32"))
    inputs = [s.fed(s.steps("uint8", batch, length, width)), *map(s.fixed, weights), s.fed(lengths)]
    inputs += [s.either(s.steps("uint8")), s.fixed(s.steps(dtype, *columns))]
    s.node("com.microsoft.QAttention", inputs, num_heads=heads, unidirectional=s.pick(0, 1))


@among(EXACT)
def lstm(s):
    """So short that no hidden state is likely to be within a rounding error of half a step."""
    direction = s.pick("forward", "reverse", "bidirectional")
    count, cells, width = 1 + (direction == "bidirectional"), s.size(6), s.size()
    dtype, columns = s.pick(*BYTES), s.pick((), (4 * cells,))
    weights = [s.steps(dtype, count, depth, 4 * cells) for depth in (width, cells)]
    zeros = np.full((count, *columns), 128 if dtype == "uint8" else 0, dtype)
    parameters = [s.scales(count, *columns) / 8, zeros, s.scales(count, *columns) / 4, zeros]
    fixed = [*weights, s.maybe(s.reals(count, 8 * cells)), None, None, None, None, *parameters]
    inputs = [s.fed(s.reals(s.size(5), s.size(2), width)), *map(s.fixed, fixed)]
    s.node("com.microsoft.DynamicQuantizeLSTM", inputs, 3, direction=direction, hidden_size=cells)


def nbits(s, rows, k, n, bits, block, zeros, level=0, dtype="f", place=None):
    place = place or s.fixed
    blocks = -(-k // block)
    zero_points = {
        "none": None,
        "packed": s.steps("uint8", n, -(-blocks * bits // 8)),
        "float": s.random.uniform(0, 2**bits, (n, blocks)).astype(dtype),
    }[zeros]
    scales = s.scales(n, blocks, dtype=dtype) * s.pick(1, -1)
    weights = [s.steps("uint8", n, blocks, block * bits // 8), scales, zero_points]
    inputs = [s.fed(s.reals(*rows, k, dtype=dtype)), *map(place, weights), ""]
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": level}
    bias = s.either(s.maybe(s.reals(n, dtype=dtype)))
    s.node("com.microsoft.MatMulNBits", [*inputs, bias], **attributes)


@among(EXACT)
def matmul_nbits(s):
    bits = s.pick(2, 4, 4, 8)
    nbits(
        s,
        rows=s.pick((1,), (1, 1), (s.size(),), (2, s.size(9))),
        k=s.pick(s.size(300), 256, 1536 + s.size(2000)),
        n=s.size(90),
        bits=bits,
        block=s.pick(16, 32, 32, 64, 128, 256),
        zeros=s.pick("none", "packed", "float" if bits == 4 else "none"),
        # With 2 bits, what the reference does at level 4 depends on its host.
        level=s.pick(0, 1, 2, 3, 4, 4) if bits != 2 else 0,
        dtype=s.pick("f", "f", "e"),
        place=s.pick(s.fixed, s.fixed, s.fixed, s.fed),
    )


@among(EXACT)
def gather_block_quantized(s):
    dtype, block = s.pick("uint8", ml_dtypes.int4, ml_dtypes.uint4), s.pick(16, 32)
    shape = [s.size(), *s.pick([], [3]), 8 * s.size(12)]
    attributes = {"gather_axis": 0, "quantize_axis": len(shape) - 1}
    if dtype != "uint8":
        shape[-1] -= s.pick(0, 0, 3)
        attributes = {name: s.size(len(shape)) - 1 for name in attributes}
    blocks = list(shape)
    blocks[attributes["quantize_axis"]] = -(-shape[attributes["quantize_axis"]] // block)
    extent = shape[attributes["gather_axis"]]
    scales = s.scales(*blocks, dtype=s.pick("f", "e"))
    if dtype == "uint8":
        bits = attributes["bits"] = s.pick(2, 4, 8)
        shape[-1], blocks[-1] = shape[-1] * bits // 8, -(-blocks[-1] * bits // 8)
    indices = s.random.integers(-extent, extent, s.pick((5,), (2, 3)), s.pick("int32", "int64"))
    inputs = [s.fixed(s.steps(dtype, *shape)), s.fed(indices), s.fixed(scales)]
    inputs.append(s.fixed(s.maybe(s.steps(dtype, *blocks))))
    s.node("com.microsoft.GatherBlockQuantized", inputs, block_size=block, **attributes)


def dequantized(s, shape, axis, dtype, block):
    blocks = [-(-n // block) if d == axis else n for d, n in enumerate(shape)]
    inputs = [s.steps(dtype, *shape), s.scales(*blocks), s.maybe(s.steps(dtype, *blocks))]
    return s.node("DequantizeLinear", list(map(s.fixed, inputs)), axis=axis, block_size=block)


@among(EXACT)
def dequantized_weights(s):
    dtype = s.pick(ml_dtypes.int4, ml_dtypes.uint4, *BYTES)
    k, n, axis = s.pick(s.size(99), 2048), 1 + s.size(), s.pick(0, 1)
    reader = s.pick("MatMul", "Gemm", "Gather", "Add")
    shape = (k, n) if reader == "MatMul" else (n, k)
    weights = dequantized(s, shape, axis, dtype, s.pick(3, 16, 32, 257, 512))
    if reader == "Gather":
        s.node(reader, [weights, s.fed(s.random.integers(-n, n, 7))])
    else:
        x = s.reals(n if reader == "Add" else s.size(), k)
        s.node(reader, [s.fed(x), weights], **{"transB": 1} if reader == "Gemm" else {})


@among(EXACT)
def conversions(s):
    dtype, n = s.pick(*BYTES, "uint16", "int16"), s.size()
    shape = s.pick((), (n,))
    parameters = [s.fixed(s.scales(*shape)), s.fixed(s.steps(dtype, *shape))]
    steps = s.node("com.microsoft.QuantizeLinear", [s.fed(s.reals(3, n)), *parameters], axis=1)
    s.node("com.microsoft.DequantizeLinear", [steps, *parameters], axis=1)


@among(WITHIN_A_STEP)
def arithmetic(s):
    dtype, shape = s.pick(*BYTES), (2, s.size(), s.size())
    other = s.quantized(dtype, *s.pick(shape, shape[-1:], (2, 1, 1), ()))
    inputs = [*s.quantized(dtype, *shape), *other, *s.parameters(dtype)]
    s.node(s.pick("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"), inputs)


@among(WITHIN_A_STEP)
def activation(s):
    dtype = s.pick(*BYTES)
    inputs = [*s.quantized(dtype, 3, 200), *s.parameters(dtype)]
    for place in (2, 4):
        inputs[place] = s.pick(inputs[place], "")
    kind, attributes = s.pick(("Sigmoid", {}), ("LeakyRelu", {"alpha": s.pick(0.1, -0.5, 2.0)}))
    s.node(f"com.microsoft.QLinear{kind}", inputs, **attributes)


@among(WITHIN_A_STEP)
def softmax(s):
    dtype = s.pick(*BYTES)
    output = [np.float32(s.pick(1 / 256, 1 / 255, 0.003)), np.array(np.iinfo(dtype).min, dtype)]
    inputs = [*s.quantized(dtype, 2, s.size(5), s.size(9)), *map(s.fixed, output)]
    s.node("com.microsoft.QLinearSoftmax", inputs, axis=s.pick(-1, 1, 2), opset=s.pick(11, 13))


@among(WITHIN_A_STEP)
def pool(s):
    dtype, axes = s.pick(*BYTES), s.pick(1, 2, 2)
    inputs = s.quantized(dtype, 2, *(3 + s.size(9) for _ in range(axes + 1)))
    inputs += s.pick(inputs[1:], s.parameters(dtype))
    window = {
        "kernel_shape": [1 + s.size(2)] * axes,
        "strides": [s.size(2)] * axes,
        "pads": [s.pick(0, 1)] * 2 * axes,
        "count_include_pad": s.pick(0, 1),
    }
    kind, attributes = s.pick(("GlobalAveragePool", {}), ("AveragePool", window))
    s.node(f"com.microsoft.QLinear{kind}", inputs, channels_last=s.pick(0, 1), **attributes)


@among(WITHIN_A_STEP)
def concat(s):
    dtype = s.pick(*BYTES)
    inputs = s.parameters(dtype)
    for _ in range(1 + s.size(3)):
        part = s.quantized(dtype, 2, s.size(), 5)
        inputs += s.pick(part, [part[0], *inputs[:2]])
    s.node("com.microsoft.QLinearConcat", inputs, axis=s.pick(1, -2))


@among(WITHIN_A_STEP)
def where(s):
    dtype, n = s.pick(*BYTES), s.size()
    branches = [*s.quantized(dtype, 4, n), *s.quantized(dtype, *s.pick((4, n), (n,)))]
    inputs = [s.fed(s.reals(4, n) > 0), *branches, *s.parameters(dtype)]
    s.node("com.microsoft.QLinearWhere", inputs)


def gemm(s, is_quantized):
    first, second = s.pick(*PAIRS)
    m, k, n = s.size(), s.size(), s.size()
    attributes = {"transA": s.pick(0, 1), "transB": s.pick(0, 1), "alpha": s.pick(1.0, 0.5)}
    a = s.quantized(first, *((k, m) if attributes["transA"] else (m, k)))
    columns = s.pick((), (n,))
    b = s.steps(second, *((n, k) if attributes["transB"] else (k, n)))
    b = [b, s.scales(*columns), s.steps(second, *columns) * s.pick(0, 1)]
    bias = s.maybe(s.random.integers(-9999, 9999, s.pick((n,), (1, n), (m, n), (1,)), "int32"))
    output = [s.scales() * np.float32(8), s.steps(first)] if is_quantized else []
    s.node("com.microsoft.QGemm", [*a, *map(s.fixed, [*b, bias, *output])], **attributes)


@among(EXACT)
def gemm_to_float(s):
    gemm(s, is_quantized=False)


@among(WITHIN_A_STEP)
def gemm_to_bytes(s):
    gemm(s, is_quantized=True)
