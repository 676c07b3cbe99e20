# SPDX-License-Identifier: MIT
"""Small TFLite models that branch, loop or remember. Each of MODELS gives a file's bytes."""

import functools

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_builder import ModelBuilder, operator_name, parse

MODELS = {}
TANH, RELU = schema.ActivationFunctionType.TANH, schema.ActivationFunctionType.RELU


class Builder(ModelBuilder):
    def __init__(self):
        super().__init__()
        self.random = np.random.default_rng(0)

    def weights(self, *shape, hybrid=False):
        if hybrid:
            return self.constant(self.random.integers(-127, 128, shape, np.int8), 0.005)
        return self.constant(self.random.uniform(-0.6, 0.6, shape).astype("f"))

    def state(self, *shape):
        return self.tensor("f", shape, state=True)

    def like(self, name, inputs, /, options=None, dtype=None, shape=None, **fields):
        """An operator whose result is by default like its first input."""
        x = inputs[0]
        scales = () if dtype else (x.scale, x.zero_point)
        result = self.tensor(dtype or x.dtype, x.shape if shape is None else shape, *scales)
        return self.operator(name, inputs, [result], options, **fields)

    def dense(self, x, weights):
        return self.like("FULLY_CONNECTED", [x, weights, None], "FullyConnected")

    def handle(self, name):
        return self.operator(
            "VAR_HANDLE", [], [self.tensor(object)], "VarHandle", sharedName=name, container=""
        )

    def assign(self, name, x):
        self.operator("ASSIGN_VARIABLE", [self.handle(name), x], [])
        return []

    def read(self, name, *shape):
        return self.like("READ_VARIABLE", [self.handle(name)], dtype="f", shape=shape)

    def initialise(self, name, *shape):
        first = self.subgraph(lambda: self.assign(name, self.weights(*shape)))
        self.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=first)

    def choose(self, condition, x, yes, no):
        sides = {
            "thenSubgraphIndex": self.subgraph(yes, x),
            "elseSubgraphIndex": self.subgraph(no, x),
        }
        result = self.tensor(x.dtype, x.shape, x.scale, x.zero_point)
        return self.operator("IF", [condition, x], [result], "If", **sides)

    def repeat(self, values, goes_on, body):
        graphs = {
            "condSubgraphIndex": self.subgraph(goes_on, *values),
            "bodySubgraphIndex": self.subgraph(body, *values),
        }
        results = [self.tensor(x.dtype, x.shape, x.scale, x.zero_point) for x in values]
        self.operator("WHILE", values, results, "While", **graphs)
        return results


def model(function=None, *, name=None):
    def build():
        b = Builder()
        return b.build(function(b))

    MODELS[name or function.__name__] = build
    return function


def variants(**each):
    def register(function):
        for suffix, arguments in each.items():
            model(functools.partial(function, **arguments), name=f"{function.__name__}_{suffix}")
        return function

    return register


@model
def branch(b):
    x, t = b.input("f", (1, 8)), b.input("f", (1,))
    condition = b.like("LESS", [t, b.constant(np.float32([0]))], dtype=bool)
    return [
        b.choose(
            condition, x, lambda v: [b.dense(v, b.weights(8, 8))], lambda v: [b.like("NEG", [v])]
        )
    ]


@model
def integer_branch(b):
    x, condition = b.input(np.int8, (2, 5), 0.1, 3), b.input(bool, (1,))
    return [
        b.choose(
            condition,
            x,
            lambda v: [b.like("ADD", [v, v], "Add")],
            lambda v: [b.like("MUL", [v, b.constant(np.int8([37]), 0.02)], "Mul")],
        )
    ]


@model
def loop_over_a_sequence(b):
    """As the converter writes a recurrent layer that it cannot fuse."""
    x, limit = b.input("f", (6, 4)), b.input(np.int32, (1,))
    count = b.like("FLOOR_MOD", [limit, b.integers([7])])

    def body(i, count, x, w, h, rows):
        start = b.like("CONCATENATION", [i, b.integers([0])], "Concatenation", shape=(2,))
        row = b.like("SLICE", [x, start, b.integers([1, 4])], shape=(1, 4))
        h = b.like("TANH", [b.like("ADD", [b.dense(h, w), row], "Add")])
        rows = b.like("DYNAMIC_UPDATE_SLICE", [rows, h, start])
        return [b.like("ADD", [i, b.integers([1])], "Add"), count, x, w, h, rows]

    first = [b.integers([0]), count, x, b.weights(4, 4), b.weights(1, 4), b.weights(6, 4)]
    return b.repeat(first, lambda i, count, *_: [b.like("LESS", [i, count], dtype=bool)], body)[4:]


@model
def running_sum(b):
    b.initialise("sum", 1, 8)
    before = b.read("sum", 1, 8)
    b.assign("sum", b.like("ADD", [before, b.input("f", (1, 8))], "Add"))
    return [before, b.dense(b.read("sum", 1, 8), b.weights(8, 8))]


@model
def variable_in_a_branch(b):
    b.initialise("kept", 3)
    x, condition = b.input("f", (3,)), b.input(bool, (1,))
    y = b.choose(
        condition,
        x,
        lambda v: [*b.assign("kept", v), b.like("NEG", [v])],
        lambda _: [b.read("kept", 3)],
    )
    return [y]


@variants(inner={"axis": -1}, outer={"axis": 0})
def one_hot(b, axis):
    indices = b.like("FLOOR_MOD", [b.input(np.int32, (2, 3)), b.integers(6)])
    values = [b.constant(np.float32(each)) for each in (2.5, -1)]
    return [b.like("ONE_HOT", [indices, b.integers(5), *values], "OneHot", "f", (), axis=axis)]


@model
def where(b):
    x = b.input("f", (4, 5))
    places = b.like("WHERE", [b.like("LESS", [x, b.weights(5)], dtype=bool)], dtype=np.int64)
    return [places, b.like("GATHER_ND", [x, places])]


@variants(fixed={}, quantized={"scale": 0.1}, counted={"counted": True})
def top_k(b, scale=None, counted=False):
    x = b.input(np.int8 if scale else "f", (3, 300), scale)
    k = b.like("FLOOR_MOD", [b.input(np.int32, ()), b.integers(9)]) if counted else b.integers(40)
    results = [b.tensor(x.dtype, (), scale), b.tensor(np.int32)]
    b.operator("TOPK_V2", [x, k], results, "TopKV2")
    return results


@variants(
    v4={},
    v5={"sigma": [0]},
    touching={"iou": 0},
    padded={"sigma": [0], "size": 70},
    soft={"sigma": [0.1], "iou": 1, "size": 70},
    partly_soft={"sigma": [0.5], "iou": 0.4},
)
def suppression(b, sigma=(), iou=0.2, size=8):
    inputs = [b.input("f", (60, 4)), b.input("f", (60,)), b.integers(size)]
    inputs += [b.constant(np.float32(each)) for each in (iou, 0.1, *sigma)]
    results = [b.tensor(np.int32), *(b.tensor("f") for _ in sigma), b.tensor(np.int32)]
    b.operator(f"NON_MAX_SUPPRESSION_V{4 + len(sigma)}", inputs, results)
    return results


@model
def suppression_cut_to_its_count(b):
    """As TensorFlow's converter writes `tf.image.non_max_suppression`."""
    indices, count = suppression(b, size=60)
    size = b.like("RESHAPE", [count, b.integers([1])], shape=(1,))
    kept = b.like("SLICE", [indices, b.integers([0]), size], shape=(1,))
    b.graph.tensors[kept.index].shapeSignature = [-1]
    return [b.like("GATHER", [b.weights(60, 2), kept], "Gather", shape=(1, 2))]


@model
def sparse_weights(b):
    """Blocks of 1 x 4, in compressed rows."""
    weights = b.constant(b.random.uniform(-1, 1, (5, 4)).astype("f"))
    dense, rows = (
        schema.DimensionType.DENSE,
        schema.DimensionMetadataT(schema.DimensionType.SPARSE_CSR),
    )
    rows.arraySegmentsType, rows.arraySegments = (
        schema.SparseIndexVector.Int32Vector,
        schema.Int32VectorT([0, 2, 2, 3, 5]),
    )
    rows.arrayIndicesType, rows.arrayIndices = (
        schema.SparseIndexVector.Uint8Vector,
        schema.Uint8VectorT([0, 2, 1, 0, 1]),
    )
    dimensions = [schema.DimensionMetadataT(dense, 4), rows, schema.DimensionMetadataT(dense, 4)]
    stored = b.graph.tensors[weights.index]
    stored.shape, stored.sparsity = [4, 12], schema.SparsityParametersT([0, 1, 2], [1], dimensions)
    return [b.dense(b.input("f", (2, 12)), b.like("DENSIFY", [weights], shape=(4, 12)))]


def lstm_operands(b, *, coupled=False, peepholes=False, projects=False, hybrid=False):
    """For 5 features and 6 cells, and the width of the hidden state."""
    width = 4 if projects else 6

    def gates(count, *shape, **how):
        return [
            None if coupled and gate == 0 else b.weights(*shape, **how) for gate in range(count)
        ]

    operands = [*gates(4, 6, 5, hybrid=hybrid), *gates(4, 6, width, hybrid=hybrid)]
    operands += [*(gates(3, 6, hybrid=hybrid) if peepholes else [None] * 3), *gates(4, 6)]
    return operands + (
        [b.weights(4, 6, hybrid=hybrid), b.weights(4)] if projects else [None] * 2
    ), width


@variants(
    plain={},
    peepholes={"peepholes": True, "projects": True},
    coupled={"coupled": True, "peepholes": True},
    normalised={"normalises": True, "projects": True},
    time_major={"peepholes": True, "time_major": True},
)
def lstm_sequence(b, normalises=False, time_major=False, **form):
    operands, width = lstm_operands(b, **form)
    x, batch = b.input("f", (3, 7, 5)), 7 if time_major else 3
    operands += [
        b.state(batch, width),
        b.state(batch, 6),
        *(b.weights(6) for _ in range(4 * normalises)),
    ]
    fields = {
        "fusedActivationFunction": TANH,
        "cellClip": 0.8,
        "projClip": 0.5,
        "timeMajor": time_major,
    }
    return [
        b.like(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *operands], "UnidirectionalSequenceLSTM", **fields
        )
    ]


@variants(plain={}, peepholes={"peepholes": True, "projects": True}, calibrated={"inner": 12})
def lstm_step(b, inner=0, **form):
    operands, width = lstm_operands(b, **form)
    inputs = [b.input("f", (2, 5)), *operands, b.state(2, width), b.state(2, 6)]
    unused = [b.tensor("f", [0]) for _ in range(inner)]
    return [b.like("LSTM", inputs, "LSTM", intermediates=unused, fusedActivationFunction=TANH)]


def auxiliary_operands(b, use, shape, count):
    """An auxiliary input is "added" through weights, or is the "backward" direction's input."""
    weights = [b.weights(6, 5) if use == "added" else None for _ in range(count)]
    return [b.input("f", shape) if use else None, *weights]


@variants(
    apart={},
    merged={"merges": True},
    added={"auxiliary": "added"},
    backward={"auxiliary": "backward"},
)
def lstm_both_ways(b, merges=False, auxiliary=None):
    operands = [*lstm_operands(b, peepholes=True)[0], *lstm_operands(b, coupled=not auxiliary)[0]]
    inputs = [b.input("f", (7, 2, 5)), *operands, *(b.state(2, 6) for _ in range(4))]
    inputs += auxiliary_operands(b, auxiliary, (7, 2, 5), 8)
    outputs = [b.tensor("f") for _ in range(1 if merges else 2)]
    fields = {"fusedActivationFunction": TANH, "mergeOutputs": merges}
    b.operator(
        "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, "BidirectionalSequenceLSTM", **fields
    )
    return outputs


def rnn_operands(b, hybrid=False):
    return [*(b.weights(6, n, hybrid=hybrid) for n in (5, 6)), b.weights(6), b.state(2, 6)]


@model
def rnn_step(b):
    return [
        b.like("RNN", [b.input("f", (2, 5)), *rnn_operands(b)], "RNN", fusedActivationFunction=RELU)
    ]


@model
def rnn_sequence(b):
    inputs = [b.input("f", (2, 7, 5)), *rnn_operands(b)]
    return [
        b.like("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, "SequenceRNN", fusedActivationFunction=TANH)
    ]


@variants(plain={}, added={"auxiliary": "added"}, backward={"auxiliary": "backward"})
def rnn_both_ways(b, auxiliary=None):
    time_major = auxiliary == "backward"
    shape = (7, 2, 5) if time_major else (2, 7, 5)
    inputs = [b.input("f", shape), *rnn_operands(b), *rnn_operands(b)]
    inputs += auxiliary_operands(b, auxiliary, shape, 2)
    fields = {"fusedActivationFunction": TANH, "mergeOutputs": True, "timeMajor": time_major}
    return [b.like("BIDIRECTIONAL_SEQUENCE_RNN", inputs, "BidirectionalSequenceRNN", **fields)]


@model
def svdf(b):
    inputs = [b.input("f", (2, 5)), b.weights(6, 5), b.weights(6, 4), b.weights(3), b.state(2, 24)]
    return [b.like("SVDF", inputs, "SVDF", rank=2, fusedActivationFunction=RELU)]


def two_signatures():
    """`add` and `read` have a variable and a large matrix in common."""
    b = Builder()
    matrix = b.random.uniform(-1, 1, (256, 256)).astype("f")

    def product(x):
        return b.dense(x, b.constant(matrix))

    b.initialise("sum", 1, 256)
    total = b.like("ADD", [b.read("sum", 1, 256), b.input("f", (1, 256))], "Add")
    b.assign("sum", total)
    b.graph.outputs = [(added := product(total)).index]
    b.signature("add", 0)
    b.signature(
        "read",
        b.subgraph(lambda x: [product(b.like("MUL", [x, b.read("sum", 1, 256)], "Mul"))], total),
    )
    return b.build([added])


def operators(builders=MODELS):
    """The names of those that these models use."""
    models = [parse(build()) for build in builders.values()]
    return {operator_name(m, op) for m in models for graph in m.subgraphs for op in graph.operators}
