# SPDX-License-Identifier: MIT
"""Branches, loops, recurrent layers and counted results, against ONNX Runtime."""

import os

import numpy as np
import pytest
from onnx_support import (
    assert_close,
    both_ways,
    floats,
    imported,
    model_for,
    model_of,
    npu_session,
    on_cpu,
    work_done,
)
from random_control import WIDTH, random_model

import npu_stack

DOUBLING = """(float[2] x, float limit) => (float[2] y) {
    yes = Constant<value = bool {1}>()
    y = Loop<body = b (int64 i, bool c, float[2] v) => (bool more, float[2] w) {
        w = Add(v, v)
        most = ReduceMax<keepdims = 0>(w)
        more = Less(most, limit)
    }>("", yes, x)
}"""


def check(model, feed, capfd):
    for results in both_ways(model, feed, capfd):
        assert_close(results, on_cpu(model, feed))


@pytest.mark.parametrize("seed", range(int(os.environ.get("NPU_RANDOM_NODES", "40"))))
def test_a_random_graph_with_free_extents_branches_and_loops(seed, capfd):
    model, random = random_model(seed), np.random.default_rng(seed)
    ranges = {"x": [range(1, 4), range(1, 41), WIDTH]}
    program = npu_stack.Program.load(model.SerializeToString(), input_shape=ranges, sram="64K")
    stored, session = npu_stack.Model(program.to_bytes(), "sim"), npu_session(model)
    shapes = [
        (1, 1),
        (3, 40),
        *zip(random.integers(1, 4, 3), random.integers(1, 41, 3), strict=True),
    ]
    for k, shape in enumerate(shapes):
        feed = {"x": floats(*shape, WIDTH), "k": np.array(k)}
        assert_close(stored(**feed), on_cpu(model, feed))
        assert_close(session.run(None, feed), on_cpu(model, feed))
    assert stored.device.counters().jobs == work_done(capfd.readouterr().err)[0] == len(shapes)


def test_the_device_decides_when_a_loop_ends(capfd):
    for limit in (0, 100, 1e30):
        check(model_of(DOUBLING), {"x": np.float32([1, 3]), "limit": np.array(limit, "f")}, capfd)


def test_a_loop_that_never_ends_fails_its_job_only():
    model = npu_stack.Model(model_of(DOUBLING).SerializeToString(), "sim")
    with pytest.raises(npu_stack.Error, match="budget") as failure:
        model([0, 0], 1)
    assert failure.value.status == npu_stack.Status.JOB_FAILED
    assert model([1, 3], 20)[0].tolist() == [8, 24]


def test_only_the_side_that_is_taken_runs(capfd):
    model = model_of(
        """(bool c, int64 i, float[3] x) => (float y) {
            y = If<then_branch = a () => (float p) { p = Gather(x, i) },
                   else_branch = b () => (float q) { q = ReduceSum<keepdims = 0>(x) }>(c)
        }"""
    )
    check(model, {"c": np.array(False), "i": np.array(99), "x": floats(3)}, capfd)
    with pytest.raises(npu_stack.Error, match="out of range"):
        imported(model, {"c": np.array(True), "i": np.array(99), "x": floats(3)})


def test_the_rows_of_a_loop_that_ends_early_are_counted(capfd):
    model = model_of(
        """(float[2] x, int64 last) => (float[2] y, float[?, 2] rows) {
            y, rows = Loop<body = b (int64 i, bool c, float[2] v)
                    => (bool more, float[2] w, float[2] r) {
                w = Add(v, x)  r = Neg(w)  more = Less(i, last)
            }>(most, yes, x)
        }""",
        most=9,
        yes=True,
    )
    for last in (0, 4, 20):
        check(model, {"x": floats(2), "last": np.array(last)}, capfd)


def test_a_value_that_grows_in_a_loop_of_known_length_is_taken(capfd):
    model = model_of(
        """(float[2] x) => (float[?] y) {
            y = Loop<body = b (int64 i, bool c, float[?] v) => (bool more, float[?] w) {
                w = Concat<axis = 0>(v, x)  more = Identity(c)
            }>(three, yes, x)
        }""",
        three=3,
        yes=True,
    )
    check(model, {"x": floats(2)}, capfd)


def test_branches_of_different_shapes_are_the_cpus_to_choose_and_the_devices_to_run(capfd):
    model = model_of(
        """(bool c, float[3] x) => (float[?] y) {
            y = If<then_branch = a () => (float[3] p) { p = Sin(x) },
                   else_branch = b () => (float[6] q) { q = Concat<axis = 0>(x, x) }>(c)
        }"""
    )
    session = npu_session(model, fallback=True)
    for c in (True, False):
        feed = {"c": np.array(c), "x": floats(3)}
        assert_close(session.run(None, feed), on_cpu(model, feed))
    log = capfd.readouterr().err
    assert "a value changes from float32[3] to float32[6]" in log
    assert work_done(log)[0] == 2


def test_strict_mode_names_a_refused_node_inside_a_branch():
    model = model_of(
        """(bool c, float[3] x) => (float[3] y) {
            y = If<then_branch = a () => (float[3] p) { s = Sin(x) p = ai.onnx.ml.Binarizer(s) },
                   else_branch = b () => (float[3] q) { q = Neg(x) }>(c)
        }"""
    )
    with pytest.raises(Exception, match=r"(?s)strict mode.*If.*Binarizer is not supported"):
        npu_session(model, fallback=True, strict=True)


RECURRENT = [
    ("RNN", 1, ""),
    ("RNN", 1, ', activations = ["Relu", "Sigmoid"]'),
    ("RNN", 1, ', activations = ["LeakyRelu", "Softsign"], activation_alpha = [0.2]'),
    ("RNN", 1, ', activations = ["Elu", "ThresholdedRelu"], activation_alpha = [0.7, 0.1]'),
    ("GRU", 3, ""),
    ("GRU", 3, ', activations = ["HardSigmoid", "Softsign", "Sigmoid", "LeakyRelu"]'),
    ("GRU", 3, ", linear_before_reset = 1, clip = 0.5"),
    ("LSTM", 4, ""),
    (
        "LSTM",
        4,
        ', activations = ["HardSigmoid", "ScaledTanh", "Affine", "Sigmoid", "Softplus", "Elu"]'
        ", activation_alpha = [0.3, 1.5, 0.5], activation_beta = [0.4, 0.6, 0.1]",
    ),
    ("LSTM", 4, ", input_forget = 1, clip = 0.7"),
]


@pytest.mark.parametrize(("kind", "gates", "attributes"), RECURRENT)
@pytest.mark.parametrize("lengths", [None, [7, 1, 4]])
def test_a_recurrent_layer_in_both_directions(kind, gates, attributes, lengths, capfd):
    feed = {"x": floats(7, 3, 5), "h": floats(2, 3, 6)}
    constants = {
        "w": floats(2, 6 * gates, 5),
        "r": floats(2, 6 * gates, 6),
        "b": floats(2, 12 * gates),
    }
    inputs, outputs = f"x, w, r, b, {'n' if lengths else chr(34) * 2}, h", ["y", "last"]
    if lengths:
        feed["n"] = np.int32(lengths)
    if kind == "LSTM":
        feed["c"], constants["p"] = floats(2, 3, 6, seed=1), floats(2, 18)
        inputs, outputs = f"{inputs}, c, p", [*outputs, "cell"]
    node = f'{kind}<hidden_size = 6, direction = "bidirectional"{attributes}>({inputs})'
    check(
        model_for(f"{', '.join(outputs)} = {node}", feed, outputs=outputs, **constants), feed, capfd
    )


def test_a_program_does_not_grow_with_the_length_of_a_sequence():
    def size(steps):
        feed = {"x": floats(steps, 1, 8)}
        model = model_for(
            "y = LSTM<hidden_size = 16>(x, w, r)", feed, w=floats(1, 64, 8), r=floats(1, 64, 16)
        )
        return len(npu_stack.Program.load(model.SerializeToString()).to_bytes())

    assert size(500) < 1.2 * size(5)


@pytest.mark.parametrize("threshold", [-2, 0.3, 2])
@pytest.mark.parametrize(
    "nodes",
    [
        "y = NonZero(mask)",
        "flat = Reshape(mask, all) y = Compress(x, flat)",
        "at = NonZero(mask) rows = Transpose(at) picked = GatherND(x, rows) y = Exp(picked)",
    ],
)
def test_a_result_has_the_size_that_its_data_give_it(nodes, threshold, capfd):
    feed = {"x": floats(5, 7), "t": np.array(threshold, "f")}
    check(model_for(f"mask = Greater(x, t) {nodes}", feed, all=[-1]), feed, capfd)


def test_what_would_see_past_the_count_is_refused_and_still_right_in_a_session(capfd):
    feed = {"x": floats(9)}
    nodes = "mask = Greater(x, zero) picked = Compress(x, mask) y = ReduceMean(picked)"
    model = model_for(nodes, feed, zero=np.float32(0))
    with pytest.raises(npu_stack.Error, match="size depends on the data"):
        imported(model, feed)
    assert_close(npu_session(model, fallback=True).run(None, feed), on_cpu(model, feed))
    assert work_done(capfd.readouterr().err)[0] == 2


@pytest.mark.parametrize(
    "attributes",
    [
        "dilations = [2, 1], group = 4, pads = [4, 1, 0, 1]",
        "dilations = [2, 3], strides = [3, 2], pads = [7, 0, 1, 2], output_padding = [1, 0]",
    ],
)
def test_a_transposed_convolution_with_dilation(attributes, capfd):
    feed = {"x": floats(2, 4, 6, 5)}
    check(
        model_for(f"y = ConvTranspose<{attributes}>(x, w)", feed, w=floats(4, 3, 3, 2)), feed, capfd
    )
