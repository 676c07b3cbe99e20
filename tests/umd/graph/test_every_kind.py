# SPDX-License-Identifier: MIT
"""Every kind of operator that the library lists is compared with a reference, with no corpus.

A kind that a TFLite operator maps to is compared with LiteRT, in the seeded models of
random_models.py. Each other kind has a case against NumPy, here or in every_case.py.
"""

import math

import converted_models
import every_case
import numpy as np
import pytest
from graphs import eight_bit_panels, run_node
from random_graph import RandomGraph
from random_layers import detection
from random_models import OPERATORS, single_operator
from reference import assert_matches
from stateful_models import MODELS

import npu_stack as npu

CASES = {}


def case(function):
    """The function is named after a kind, and gives its inputs, its attributes and its result."""
    CASES[function.__name__] = function
    return function


@case
def block_gather(random):
    panels, weights = eight_bit_panels(random, 32, 64)
    indices = np.array([31, 0, 17])
    return [panels, indices], {"bits": 8}, weights[indices]


@case
def block_matmul(random):
    panels, weights = eight_bit_panels(random, 21, 64)
    x = random.integers(-9, 10, (3, 64)).astype("f")
    x[:, ::32] = 127  # so that quantizing the input rounds nothing
    return [x, panels], {"bits": 8, "channels": 21}, x @ weights.T


@case
def erf(random):
    x = random.uniform(-6, 6, 1000).astype("f")
    return [x], {}, np.vectorize(math.erf)(x)


@case
def layer_norm(random):
    x, scale, bias = (random.standard_normal(shape, "f") for shape in [(2, 3, 7), (3, 7), (3, 7)])
    centred = x - x.mean((1, 2), "d", keepdims=True)
    expected = centred / np.sqrt(centred.var((1, 2), keepdims=True) + 0.25) * scale + bias
    return [x, scale, bias], {"axis": 1, "epsilon": 0.25}, expected


@case
def require(random):
    x = random.standard_normal(5, "f")
    return [x, np.ones(3, bool)], {"message": "it does not hold"}, x


@case
def rms_norm(random):
    x, scale = (random.standard_normal(shape, "f") for shape in [(2, 3, 7), (3, 7)])
    expected = x / np.sqrt(np.square(x).mean((1, 2), "d", keepdims=True) + 0.25) * scale
    return [x, scale], {"axis": 1, "epsilon": 0.25}, expected


@case
def scatter(random):
    table, updates = (random.standard_normal(shape, "f") for shape in [(5, 3), (2, 3)])
    expected = table.copy()
    expected[[4, 1]] = updates
    return [table, np.array([4, 1]), updates], {"axis": 0}, expected


@pytest.mark.parametrize("kind", CASES)
def test_a_kind_that_tflite_lacks_matches_numpy(kind):
    inputs, attributes, exact = CASES[kind](np.random.default_rng(4))
    expected = exact.astype("f")
    assert_matches(run_node(kind, inputs, expected, attributes), expected, kind)


def test_erf_is_close_everywhere_and_keeps_its_limits():
    x = np.float32([*np.linspace(-6, 6, 1001), -np.inf, np.inf, np.nan])
    expected = np.float32([math.erf(each) for each in x])
    np.testing.assert_allclose(run_node("erf", [x], expected), expected, rtol=0, atol=1e-6)


CONTROL = {"if", "else", "loop", "while", "end"}


@pytest.mark.parametrize("start", [1, 6, 27])
def test_blocks_count_the_steps_of_a_collatz_sequence(start):
    graph = npu.Graph()
    n, steps = (graph.add_tensor((), np.int64, npu.Role.VARIABLE) for _ in range(2))
    one, two, three = (graph.add_constant(np.int64(each)) for each in (1, 2, 3))
    graph.add_node("reshape", [graph.add_tensor((), np.int64, npu.Role.INPUT)], [n], {"shape": []})
    (index,) = graph.apply("loop", [])
    graph.add_node("reshape", [index], [steps], {"shape": []})
    graph.apply("while", graph.apply("less", [one, n]))
    graph.apply("if", graph.apply("equal", [*graph.apply("floor_mod", [n, two]), one]))
    graph.add_node("add", [*graph.apply("mul", [n, three]), one], [n])
    graph.apply("else", [])
    graph.add_node("floor_div", [n, two], [n])
    graph.apply("end", [])
    graph.apply("end", [])
    graph.add_output(steps)
    model = npu.Model(graph.compile(), "sim")
    assert model(start) == [{1: 0, 6: 8, 27: 111}[start]]
    assert model.device.counters().jobs == 1


def kinds_compared_with_litert():
    """Those in the models that test_random_graphs.py and test_special_cases.py run."""
    g = RandomGraph(0)
    models = [g.build(detection(g, np.uint8, regular=False))]
    models += [build() for build in (MODELS | converted_models.MODELS).values()]
    for name, (_, types) in OPERATORS.items():
        models += [single_operator(name, dtype, 0).content for dtype in types.split()]
    return {node.kind for model in models for node in npu.Graph.load(model).placement()}


def test_every_kind_is_compared_with_litert_or_has_a_case():
    covered = {*kinds_compared_with_litert(), *CASES, *CONTROL, *every_case.CASES}
    assert {each.kind for each in npu.operators()} == covered
