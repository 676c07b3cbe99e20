# SPDX-License-Identifier: MIT
"""Seeded TFLite models: each mapped operator alone, and graphs of several."""

import copy
import zlib

import numpy as np
from random_arithmetic import ARITHMETIC
from random_graph import MAX_ELEMENTS, RandomGraph, Unsuitable, require
from random_layers import LAYERS
from random_layout import LAYOUT
from random_signals import SIGNALS

OPERATORS = ARITHMETIC | LAYERS | LAYOUT | SIGNALS
# The reference resolver lacks these, so they are compared alone.
ALONE = {"CEIL", "ELU", "ROUND"}
# What real models are made of, and what the passes look for.
COMMON = [*LAYERS, "CONV_2D", "ADD", "MUL", "SUB", "PAD", "RELU", "RELU6", "TRANSPOSE"]


def first_tensor(g, dtype):
    rank = g.pick(1, 2, 3, 3, 4, 4, 4, 4, 4, 4, 5)
    shape = [g.pick(1, 1, 2, 3, 4, 6, 7, 9, 12, 17, 36, 61) for _ in range(rank)]
    if rank >= 4:
        shape[0] = g.pick(1, 1, 2, 4)
    require(np.prod(shape) <= MAX_ELEMENTS)
    return g.fresh(dtype, shape, *g.quantization_for(dtype))


def single_operator_graph(name, dtype, number):
    """The graph, and its output."""
    for attempt in range(1000):
        g = RandomGraph([zlib.crc32(f"{name} {dtype}".encode()), number, attempt])
        try:
            return g, OPERATORS[name][0](g, first_tensor(g, dtype))
        except Unsuitable:
            continue
    raise AssertionError(f"no tensor suits {name}")


def single_operator(name, dtype, number):
    g, output = single_operator_graph(name, dtype, number)
    return g.case(name, [output])


def random_graph(seed):
    g = RandomGraph(seed)
    tensors = []
    length = g.between(3, 10)
    while len(tensors) <= length:
        before = copy.deepcopy({key: value for key, value in vars(g).items() if key != "rng"})
        try:
            if not tensors:
                tensors.append(first_tensor(g, g.pick("float32", "uint8", "int8", "int8", "int16")))
                continue
            x = g.pick(tensors[-1], tensors[-1], tensors[-1], g.pick(*tensors))
            name = g.pick(*COMMON) if g.chance() else g.pick(*OPERATORS)
            add, types = OPERATORS[name]
            require(name not in ALONE and x.dtype.name in types.split())
            require(
                0 < np.prod(x.shape) <= 2 * MAX_ELEMENTS and np.isfinite(g.values[x.index]).all()
            )
            tensors.append(add(g, x))
        except Unsuitable:
            vars(g).update(before)
    consumed = [tensor for tensor in tensors[1:-1] if g.chance(0.25)]
    return g.case(f"graph {seed}", [tensors[-1], *consumed])
