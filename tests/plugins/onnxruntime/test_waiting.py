# SPDX-License-Identifier: MIT
"""Nodes that wait for a size or a value which the data decide, with no node on the CPU."""

import re

import numpy as np
import pytest
from onnx_support import assert_close, floats, model_of, npu_session, on_cpu, work_done

MASKED = """(float[n, 4] x) => (float[n, 4] y) {
    mask = Greater (x, zero)
    found = NonZero (mask)
    places = Transpose (found)
    picked = GatherND (x, places)
    shares = Softmax (picked)
    y = ScatterND (x, places, shares)
}"""
STRETCHED = """(float[n, 4] x) => (float[m] y) {
    rounded = Ceil (x)
    sizes = Abs (rounded)
    total = ReduceSum <keepdims = 0> (sizes)
    ramp = Range (zero, total, step)
    y = Sin (ramp)
}"""
MEASURED = """(float[n, 4] x) => (float[a, b] y) {
    rows = ReduceMax <keepdims = 0> (x, one)
    mask = Greater (rows, zero)
    kept = Compress <axis = 0> (x, mask)
    shape = Shape (kept)
    filled = ConstantOfShape (shape)
    both = Concat <axis = 1> (kept, filled)
    y = Exp (both)
}"""


@pytest.mark.parametrize("graph", [MASKED, STRETCHED, MEASURED], ids=["mask", "range", "shape"])
def test_a_size_that_the_data_decide_starts_another_job(graph, capfd):
    model = model_of(graph, zero=np.float32(0), step=np.float32(0.5), one=np.array([1]))
    session = npu_session(model, strict=True)
    feeds = [floats(5, 4), floats(5, 4, seed=1), floats(2, 4), np.zeros((3, 4), "f")]
    for x in feeds:
        assert_close(session.run(None, {"x": x}), on_cpu(model, {"x": x}))
    assert len(feeds) < work_done(capfd.readouterr().err)[0] <= 3 * len(feeds)


def test_a_new_value_compiles_only_the_node_that_waits_for_it(capfd):
    model = model_of(
        """(float[9, 4] x, int64[1] start) => (float[a, b] y) {
            end = Add (start, two)
            window = Slice (x, start, end)
            offset = Cast <to = 1> (start)
            product = MatMul (window, w)
            y = Add (product, offset)
        }""",
        two=np.array([2]),
        w=floats(4, 3),
    )
    session = npu_session(model, strict=True)
    compiled = []
    for start in 0, 5, 3, 5:
        feed = {"x": floats(9, 4), "start": np.array([start])}
        assert_close(session.run(None, feed), on_cpu(model, feed))
        compiled.append(len(re.findall(": compiled", capfd.readouterr().err)))
    assert compiled[1:] == [1, 1, 0]


def test_a_node_that_no_value_would_suit_is_refused():
    model = model_of("""(double[6] x, int64[2] shape) => (double[a, b] y) {
        y = Reshape (x, shape)
    }""")
    with pytest.raises(Exception, match="float64"):
        npu_session(model, strict=True)


def test_a_value_that_does_not_fit_fails_only_that_run():
    model = model_of("(float[6] x, int64[2] shape) => (float[a, b] y) { y = Reshape (x, shape) }")
    session = npu_session(model, strict=True)
    with pytest.raises(Exception, match="cannot compile"):
        session.run(None, {"x": floats(6), "shape": np.array([4, 4])})
    (y,) = session.run(None, {"x": floats(6), "shape": np.array([2, 3])})
    np.testing.assert_array_equal(y, floats(6).reshape(2, 3))
