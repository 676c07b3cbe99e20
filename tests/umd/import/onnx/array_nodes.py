# SPDX-License-Identifier: MIT
"""Seeded random nodes that work on bits, scatter, scan, or compute a loss."""

import numpy as np
from onnx import helper
from random_nodes import (
    ANY,
    FLOATS,
    NOT_FINITE,
    WIDE,
    Fixed,
    Node,
    generates,
    indices,
    integers,
    operands,
)

INTEGERS = [*WIDE, "int8", "uint8", "int16", "uint16", "uint32"]


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@generates("Acos Acosh Asin Asinh Atan Atanh")
def inverse_function(d, op):
    shape = d.shape()
    x = d.pick(d.wild(shape), np.asarray(np.tanh(d.plain(shape))))
    return Node([x], opset=22)


@generates("BitwiseAnd BitwiseNot BitwiseOr BitwiseXor")
def bitwise(d, op):
    return Node(operands(d, d.pick(*INTEGERS), 1 if op == "BitwiseNot" else 2))


@generates("BitShift")
def shift(d, op):
    opset = d.pick(21, 28)
    a, b = operands(d, d.pick("uint8", "uint32") if opset < 28 else d.pick(*INTEGERS))
    b = np.asarray(b % 8 if opset < 28 else b)
    return Node([a, b], {"direction": d.pick("LEFT", "RIGHT")}, opset)


@generates("BitCast")
def bit_cast(d, op):
    types = d.pick(
        ["float32", "int32", "uint32"], ["float16", "int16", "uint16"], ["int8", "uint8"]
    )
    return Node([d.wild(d.shape(), d.pick(*types))], {"to": code_of(d.pick(*types))}, 26)


def scattering(d, table, chosen, updates, attributes):
    """ONNX Runtime's `min` and `max` depend on where a NaN is."""
    reduction = d.pick("none", "add", "mul", "min", "max")
    dtype = d.pick(*ANY) if reduction == "none" else d.pick("float32", "float32", *WIDE, "uint8")

    def make(shape):
        if dtype != "float32" or reduction == "none":
            return d.wild(shape, dtype)
        return d.tainted(shape, values=NOT_FINITE[reduction in ("min", "max") :])

    return Node([make(table), chosen, make(updates)], attributes | {"reduction": reduction})


@generates("Scatter ScatterElements")
def scatter_elements(d, op):
    shape = d.shape(1)
    axis = d.axis(shape)
    picks = [d.number(1, n) for n in shape]
    picks[axis] = d.number(1, 9)
    chosen = indices(d, picks, shape[axis], d.pick(*WIDE))
    if op == "Scatter":
        return Node([d.wild(shape), chosen, d.wild(picks)], {"axis": axis}, 10)
    return scattering(d, shape, chosen, picks, {"axis": axis})


@generates("ScatterND")
def scatter_tuples(d, op):
    shape, picks = d.shape(1), d.shape(0, 2)
    length = d.number(1, len(shape))
    chosen = indices(d, [*picks, length], shape[:length])
    return scattering(d, shape, chosen, picks + shape[length:], {})


@generates("GatherND")
def gather_tuples(d, op):
    batches, shape, picks = d.shape(0, 2), d.shape(1, 3), d.shape(0, 2)
    length = d.number(1, len(shape))
    chosen = indices(d, [*batches, *picks, length], shape[:length])
    return Node([d.wild(batches + shape, d.pick(*ANY)), chosen], {"batch_dims": len(batches)})


@generates("OneHot")
def one_hot(d, op):
    shape = d.shape(1, 3)
    index, depth, value = d.pick(
        ("int64", "int64", "int64"), ("int64", "int64", "float32"), ("float32",) * 3
    )
    chosen = d.wild(shape, index) if index == "int64" else d.wild(shape)
    size = Fixed(np.array(d.pick(1, 3, [7], 0), depth))
    return Node([chosen, size, d.wild([2], value)], {"axis": d.axis([*shape, 1])})


@generates("EyeLike")
def eye_like(d, op):
    result = d.pick({}, {"dtype": code_of(d.pick("float32", *WIDE))})
    x = d.wild(d.shape(2, 2), d.pick("float32", *WIDE))
    return Node([x], {"k": d.pick(0, d.number(-5, 5), 2**40)} | result)


@generates("ReverseSequence")
def reverse_sequence(d, op):
    shape, batch = d.shape(2), d.flag()
    lengths = d.rng.integers(0, shape[1 - batch] + d.pick(1, 1, 1, 2), shape[batch])
    x = d.wild(shape, d.pick(*ANY))
    return Node([x, lengths], {"batch_axis": batch, "time_axis": 1 - batch})


@generates("CenterCropPad")
def center_crop_pad(d, op):
    shape = d.shape(1)
    axes = d.axes(len(shape))
    sizes = integers([d.number(1, 9) for _ in axes])
    return Node([d.wild(shape, d.pick("float32", "uint8")), sizes], {"axes": axes})


@generates("CumProd")
def running_product(d, op):
    shape = d.shape(1)
    x = d.pick(d.tainted(shape, values=[*NOT_FINITE, 0]), d.wild(shape, d.pick(*WIDE)))
    return Node([x, integers(d.axis(shape))], {"exclusive": d.flag(), "reverse": d.flag()}, 26)


@generates("Det")
def determinant(d, op):
    n = d.number(1, 5)
    return Node([d.tainted([*d.shape(0, 2), n, n], values=[0])], opset=22)


@generates("MeanVarianceNormalization")
def standardize(d, op):
    x = d.plain([n + 2 for n in d.shape(4)]) * np.float32(d.pick(1, 1e-8))
    return Node([x], d.pick({}, {"axes": [0, 1, 2, 3]}, {"axes": [2, 3]}))


@generates("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d, op):
    shape, dtype = d.shape(2), d.pick(*FLOATS[:3])
    labels = np.asarray(d.rng.integers(0, shape[1], [shape[0], *shape[2:]]), d.pick(*WIDE))
    attributes = {"reduction": d.pick("none", "sum", "mean")}
    if d.flag():
        attributes["ignore_index"] = d.pick(0, -100, shape[1])
        labels = d.sprinkled(labels, [attributes["ignore_index"]], 0.3)
    if d.number(0, 7) == 0:
        labels.flat[0] = shape[1] + 1
    weights = d.pick(None, np.abs(d.plain(shape[1:2], dtype)))
    outputs = d.number(1, 2) if op == "SoftmaxCrossEntropyLoss" else 1
    return Node([d.tainted(shape, dtype), labels, weights], attributes, outputs=outputs)
