# SPDX-License-Identifier: MIT
"""A composite operator gives NumPy's result, whether it is applied or added as a plain node."""

import numpy as np
import pytest
from every_case import CASES
from reference import assert_matches

import npu_stack as npu
from npu_stack import Role


@pytest.mark.parametrize("is_applied", [True, False])
@pytest.mark.parametrize("kind", CASES)
def test_a_composite_matches_numpy(kind, is_applied):
    inputs, attributes, exact = CASES[kind](np.random.default_rng(4))
    exact = exact if isinstance(exact, tuple) else [exact]
    expected = [x.astype("f") if x.dtype.kind == "f" else x for x in exact]

    graph = npu.Graph()
    ids = [graph.add_tensor(x.shape, x.dtype, Role.INPUT) for x in inputs]
    if is_applied:
        for result in graph.apply(kind, ids, attributes, type=expected[0].dtype):
            graph.add_output(result)
    else:
        results = [graph.add_tensor(x.shape, x.dtype, Role.OUTPUT) for x in expected]
        graph.add_node(kind, ids, results, attributes)
    assert [(node.kind, node.reason) for node in graph.placement()] == [(kind, "")]

    model = npu.Model(graph.compile(), "sim")
    for ours, theirs in zip(model(*inputs), expected, strict=True):
        assert_matches(ours, theirs, kind)
    assert model.device.counters().jobs == 1


def test_a_composite_with_a_wrong_output_is_refused_with_the_right_shape():
    graph = npu.Graph()
    x = graph.add_tensor((2, 3), role=Role.INPUT)
    graph.add_node("tile", [x], [graph.add_tensor((2, 3), role=Role.OUTPUT)], {"repeats": [2, 1]})
    assert "[4, 3]" in graph.placement()[0].reason
    with pytest.raises(npu.Error, match=r"\[4, 3\]"):
        graph.compile()
