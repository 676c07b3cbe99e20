# SPDX-License-Identifier: MIT
"""What the importer resolves itself: a model's own functions, sequences and optional values."""

import numpy as np
import onnx
import pytest
from onnx_support import assert_close, floats, imported, model_for, npu_session, on_cpu, work_done

import npu_stack

FEED = {"x": floats(5, 4)}
OPSETS = 'opset_import: ["" : 21, "own" : 1]'


def with_functions(nodes, *functions):
    texts = "".join(f'<domain: "own", {OPSETS}> {function}\n' for function in functions)
    graph = f"g (float[5, 4] x) => (float[?, ?] y) {{ {nodes} }}"
    return onnx.parser.parse_model(f"<ir_version: 10, {OPSETS}> {graph} {texts}")


def assert_imports(model, feed=FEED):
    assert_close(imported(model, feed)[0], on_cpu(model, feed))


LEAK = "Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"
TWICE = """Twice <first> (x) => (a, y) {
    a = own.Leak<slope: float = @first>(x)  y = own.Leak(a)
}"""
BOUND = "Bound (x, low, high) => (y) { y = Clip(x, low, high) }"
EITHER = """Either <axis> (x, c) => (y) {
    y = If<then_branch = a () => (p) { p = Softmax<axis: int = @axis>(x) },
           else_branch = b () => (q) { q = own.Leak(x) }>(c)
}"""


@pytest.mark.parametrize(
    "nodes",
    [
        "a = own.Leak<slope = 0.25>(x) y = own.Leak(a)",
        "b, a = own.Twice<first = -2.0>(x) y = Add(a, b)",
        "b, y = own.Twice(x)",
        'a = Constant<value = float {0.3}>() y = own.Bound(x, "", a)',
        "a = Constant<value = float {0.3}>() y = own.Bound(x, a)",
        "s = ReduceSum<keepdims = 0>(x) c = Cast<to = 9>(s) y = own.Either<axis = 0>(x, c)",
    ],
)
def test_a_function_has_its_own_names_and_its_callers_attributes(nodes):
    assert_imports(with_functions(nodes, LEAK, TWICE, BOUND, EITHER))


def test_a_call_picks_its_overload():
    model = with_functions("a = own.F(x) y = own.F(a)", "F (x) => (y) { y = Sin(x) }")
    model.functions.extend(with_functions("y = Neg(x)", "F (x) => (y) { y = Exp(x) }").functions)
    model.functions[1].overload = model.graph.node[1].overload = "other"
    assert_close(imported(model, FEED)[0], [np.exp(np.sin(FEED["x"]))])


DOUBLINGS = [f"F{i} (x) => (y) {{ a = own.F{i + 1}(x) y = own.F{i + 1}(a) }}" for i in range(30)]


@pytest.mark.parametrize(
    ("nodes", "functions", "words"),
    [
        ("y = own.F(x)", ["F (x) => (y) { y = own.F(x) }"], "so deeply"),
        ("y = own.F0(x)", [*DOUBLINGS, "F30 (x) => (y) { y = Neg(x) }"], "more nodes than"),
        ("y = own.Leak(x, x)", [LEAK], "has 1 inputs and 1 outputs, but is called with 2"),
        ("a = Neg(x) y = own.F(x)", ["F (x) => (y) { y = Add(x, a) }"], "'own.F/a' has no value"),
    ],
)
def test_a_bad_call_is_refused(nodes, functions, words):
    with pytest.raises(npu_stack.Error, match=words):
        imported(with_functions(nodes, *functions), FEED)


CONSTANTS = {"one": 1, "two": 2, "back": -2, "sizes": [3, 0, 1], "yes": True}
STACKING = """e = SequenceEmpty()  rows = SplitToSequence<keepdims = 0>(x)  n = SequenceLength(rows)
    s = Loop<body = b (int64 i, bool c, seq(float) a) => (bool more, seq(float) z) {
        row = SequenceAt(rows, i)  r = Sin(row)  z = SequenceInsert(a, r)  more = Identity(c)
    }>(n, yes, e)
    y = ConcatFromSequence<axis = -1, new_axis = 1>(s)"""


@pytest.mark.parametrize(
    "nodes",
    [
        "s = SplitToSequence(x, two) a = SequenceAt(s, back) y = Exp(a)",
        "s = SplitToSequence<axis = 1>(x, sizes) t = SequenceErase(s, one)"
        " u = SequenceInsert(t, x, back) v = SequenceErase(u) y = ConcatFromSequence<axis = 1>(v)",
        "a = Neg(x) s = SequenceConstruct(x, a) t = Identity(s)"
        " y = ConcatFromSequence<axis = 1, new_axis = 1>(t)",
        "s = SplitToSequence(x) t = SequenceMap<body = b (float[?, ?] p, float[?, ?] q)"
        " => (float[?, ?] r) { r = Mul(p, q) }>(s, x) y = ConcatFromSequence<axis = 0>(t)",
        STACKING,
        "o = Optional(x) a = OptionalGetElement(o) h = OptionalHasElement(o) b = Neg(a)"
        " y = Where(h, b, a)",
    ],
)
def test_sequences_stay_inside_a_model_and_a_session_leaves_them_to_the_cpu(nodes):
    model = model_for(nodes, FEED, **CONSTANTS)
    assert_imports(model)
    assert_close(npu_session(model, fallback=True).run(None, FEED), on_cpu(model, FEED))


def test_a_session_runs_what_lies_between_sequences_on_the_device(capfd):
    model = model_for("s = SplitToSequence(x) a = SequenceAt(s, one) y = Exp(a)", FEED, one=1)
    assert_close(npu_session(model, fallback=True).run(None, FEED), on_cpu(model, FEED))
    assert work_done(capfd.readouterr().err)[0] == 1


def test_a_session_leaves_a_split_whose_sizes_are_data_to_the_cpu():
    feed = FEED | {"n": np.array([2, 3])}
    model = model_for("s = SplitToSequence(x, n) a = SequenceAt(s, one) y = Exp(a)", feed, one=1)
    assert_close(npu_session(model, fallback=True).run(None, feed), on_cpu(model, feed))


def test_an_absent_value_picks_a_branch():
    model = model_for(
        """o = Optional()  h = OptionalHasElement(o)
        y = If<then_branch = a () => (float[5, 4] p) { p = OptionalGetElement(o) },
               else_branch = b () => (float[5, 4] q) { q = Sin(x) }>(h)""",
        FEED,
    )
    content = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [5, 4])
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("type", content))
    assert_imports(model)


def test_a_position_may_be_data():
    feed = FEED | {"i": np.array(-2)}
    model = model_for("s = SplitToSequence(x) y = SequenceAt(s, i)", feed)
    assert_imports(model, feed)
    with pytest.raises(npu_stack.Error, match="out of range"):
        imported(model, FEED | {"i": np.array(5)})


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y = SequenceConstruct(x)", "in place of a tensor"),
        ("s = SequenceConstruct(x) y = Neg(s)", "in place of a tensor"),
        ("s = SequenceConstruct(x) y = SequenceAt(s, s)", "in place of a tensor"),
        (
            "s = SequenceConstruct(x) m = ReduceMax(x) c = Cast<to = 9>(m)"
            " y = If<then_branch = a () => (p) { p = Identity(s) },"
            " else_branch = b () => (q) { q = Identity(s) }>(c)",
            "in place of a tensor",
        ),
        ("y = SequenceAt(x, one)", "is no sequence"),
        ("s = SequenceConstruct(x) y = SequenceAt(s, one)", "has no position 1"),
        ("s = SequenceEmpty() t = SequenceErase(s) y = SequenceLength(t)", "has no position"),
        ("s = SequenceConstruct(x, one) y = SequenceLength(s)", "both float32 and int64"),
        ("s = SplitToSequence(x, back) y = SequenceLength(s)", "the size -2"),
        ("o = Optional() y = OptionalGetElement(o)", "is absent"),
    ],
)
def test_a_sequence_that_is_misused_or_would_have_to_leave_is_refused(nodes, words):
    with pytest.raises(npu_stack.Error, match=words):
        imported(model_for(nodes, FEED, **CONSTANTS), FEED)
