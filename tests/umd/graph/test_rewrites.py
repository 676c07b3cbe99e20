# SPDX-License-Identifier: MIT
"""The passes that the front ends share, and that none of them disturbs an update in place."""

import collections

import numpy as np
import pytest
from graph_building import Compiled, builder

import npu_stack as npu
from npu_stack import Role


def run(graph, *inputs, **options):
    """The outputs, and how many nodes of each kind the passes have left."""
    program = graph.compile(**options)
    model = npu.Model(program, "sim")
    outputs = model(*inputs)
    assert model.device.counters().jobs == 1
    return outputs, collections.Counter(node.kind for node in program.placement())


def test_equal_nodes_are_merged_and_unread_ones_dropped():
    x = np.float32([1, -2, 3])
    graph = npu.Graph()
    apply = builder(graph)
    a = graph.add_tensor(x.shape, role=Role.INPUT)
    first, same, other = (apply("abs", apply("mul", a, np.float32([k]))) for k in (2, 2, 3))
    apply("exp", a)
    graph.add_output(apply("sub", apply("add", first, same), other))
    for options, products in [({}, 2), ({"disable_pass": "merge-duplicates"}, 3)]:
        (result,), kinds = run(graph, x, **options)
        np.testing.assert_array_equal(result, np.abs(x))
        assert (kinds["mul"], kinds["abs"], kinds["exp"]) == (products, products, 0)


def test_layers_with_their_channels_first_are_transposed_only_at_the_ends():
    random = np.random.default_rng(1)
    x, weights = (
        random.standard_normal((1, 4, 6, 6), "f"),
        random.standard_normal((4, 4, 1, 1), "f"),
    )
    graph = npu.Graph()
    apply = builder(graph)
    a = apply("convolution", graph.add_tensor(x.shape, role=Role.INPUT), weights)
    b = apply("add", a, apply("convolution", apply("tanh", a), weights))
    graph.add_output(
        apply("max_pool", apply("concat", a, b, axis=1), window=[2, 2], strides=[2, 2])
    )

    first = np.einsum("nchw,oc->nohw", x, weights[..., 0, 0])
    second = first + np.einsum("nchw,oc->nohw", np.tanh(first), weights[..., 0, 0])
    expected = np.concatenate([first, second], 1).reshape(1, 8, 3, 2, 3, 2).max((3, 5))
    (result,), kinds = run(graph, x)
    np.testing.assert_allclose(result, expected, atol=1e-5)
    assert kinds["transpose"] == 2
    assert run(graph, x, disable_pass="cancel-transposes")[1]["transpose"] == 6


@pytest.mark.parametrize(("step", "is_folded"), [(0.25, True), (1e-4, False)])
def test_a_layer_between_conversions_runs_on_integers_unless_that_would_round_too_far(
    step, is_folded
):
    random = np.random.default_rng(2)
    x, weights = random.integers(-9, 10, (5, 16), "b"), random.integers(-9, 10, (16, 7), "b")
    bias, scale = random.standard_normal(7, "f"), np.float32([0.125])
    graph = npu.Graph()
    apply = builder(graph)
    real = apply("dequantize_linear", graph.add_tensor(x.shape, x.dtype, Role.INPUT), scale)
    product = apply("matmul", real, apply("dequantize_linear", weights, scale), bias)
    graph.add_output(apply("quantize_linear", product, np.float32([step]), type=np.int8))

    expected = np.rint(((x * 0.125) @ (weights * 0.125) + bias) / np.float32(step)).clip(-128, 127)
    (result,), kinds = run(graph, x)
    assert np.abs(result - expected).max() <= 1
    assert ("quantize" not in kinds) == is_folded
    assert "quantize" in run(graph, x, disable_pass="fold-quantization")[1]


# Steps that the passes look for, on small integers in floats, so that every result is exact.
STEPS = [
    ("transpose", 1, {"permutation": [1, 0]}, np.transpose),
    ("reshape", 1, {"shape": [4, 4]}, np.copy),
    ("neg", 1, {}, np.negative),
    ("clamp", 1, {"min": -5, "max": 7}, lambda x: x.clip(-5, 7)),
    ("add", 2, {}, np.add),
    ("maximum", 2, {}, np.maximum),
]


@pytest.mark.parametrize("seed", range(60))
def test_states_are_read_and_written_in_the_order_of_the_nodes(seed):
    random = np.random.default_rng(seed)
    graph = npu.Graph()
    x = graph.add_tensor((4, 4), role=Role.INPUT)
    states = [graph.add_tensor((4, 4), role=Role.STATE) for _ in range(2)]
    readable, steps, outputs = [x, *states], [], []
    for number in range(24):
        kind, count, attributes, function = STEPS[random.integers(len(STEPS))]
        inputs = [int(each) for each in random.choice([*readable[-3:], x, *states], count)]
        if random.random() < 0.3:
            result = states[random.integers(2)]
            graph.add_node(kind, inputs, [result], attributes)
        else:
            (result,) = graph.apply(kind, inputs, attributes)
            readable.append(result)
        steps.append((function, inputs, result))
        if number % 6 == 5:
            outputs.append(f"output {number}")
            steps.append((np.copy, [int(random.choice([*readable[-2:], *states]))], outputs[-1]))
            graph.add_output(*steps[-1][1])

    model = npu.Model(graph.compile(), "sim")
    values = {state: np.zeros((4, 4), "f") for state in states}
    for _ in range(3):
        values[x] = random.integers(-9, 10, (4, 4)).astype("f")
        for function, inputs, result in steps:
            values[result] = function(*(values[each] for each in inputs))
        for ours, name in zip(model(values[x]), outputs, strict=True):
            np.testing.assert_array_equal(ours, values[name], name)
    assert model.device.counters().jobs == 3


def test_a_picture_that_becomes_a_sequence_is_not_transposed():
    x = np.random.default_rng(2).standard_normal((1, 4, 6, 8), "f")

    def tokens(apply, picture):
        planes = apply("transpose", apply("abs", picture), permutation=[0, 3, 1, 2])
        rows = apply("reshape", planes, shape=[1, 8, 24])
        return apply("neg", apply("transpose", rows, permutation=[0, 2, 1]))

    compiled = Compiled(tokens, x)
    np.testing.assert_array_equal(compiled.result, -np.abs(x).reshape(1, 24, 8))
    assert compiled.computing() == ["CHAIN"]


@pytest.mark.parametrize("seed", range(150))
def test_transposes_pass_through_any_reshape(seed):
    random = np.random.default_rng(seed)
    factors = random.choice([1, 2, 2, 3, 4], 6)

    def grouped():
        cuts = np.sort(random.choice(np.arange(1, 6), random.integers(1, 5), replace=False))
        return [int(part.prod()) for part in np.split(factors, cuts)]

    middle, last = grouped(), grouped()
    first, second = random.permutation(len(middle)), random.permutation(len(last))
    x = random.standard_normal(np.array(middle)[np.argsort(first)], "f")

    def moved(apply, a):
        a = apply("reshape", apply("transpose", a, permutation=first), shape=last)
        return apply("transpose", apply("abs", a), permutation=second)

    expected = np.abs(x).transpose(first).reshape(last).transpose(second)
    np.testing.assert_array_equal(Compiled(moved, x).result, expected)
