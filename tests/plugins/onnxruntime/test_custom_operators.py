# SPDX-License-Identifier: MIT
"""Nodes of a custom domain, which the user's kernels compute."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import snake
from onnx_support import OPTIMISED, npu_session, options_of, work_done
from snake_graph import custom_model, snake_graph

import npu_stack
from npu_stack.onnxruntime import session_options

OTHERS = r"""
NPU_KERNEL(pairs, (const int32_t* x, int32_t* y, float* count, int rows, int n, int step),
           "x[rows, n] -> y[rows, n / step, 2], count[]; step = 1") {
    for (int i = 0; i < rows * (n / step); ++i) {
        const int32_t first = x[i / (n / step) * n + i % (n / step) * step];
        assert(first != 13);
        y[2 * i] = first, y[2 * i + 1] = -first;
    }
    *count = n;
}
NPU_KERNEL(real, (const int8_t* x, float* y, int n, float x_scale, int x_zero_point),
           "x[n...] -> y[n...]; cut n") {
    for (int i = 0; i < n; ++i) y[i] = x_scale * (x[i] - x_zero_point);
}
NPU_KERNEL(backwards, (const float* x, float* y, int n), "x[n] -> y[n]") {
    for (int i = 0; i < n; ++i) y[i] = x[n - 1 - i];
}
NPU_KERNEL(left, (const void* a, const void* b, void* y, int n), "a[n], b[n] -> y[n]") {
    for (int i = 0; i < 2 * n; ++i) ((uint8_t*)y)[i] = ((const uint8_t*)a)[i];
}
"""
ON_THE_CPU = "wide = Cast <to = 11> (x)  root = Sqrt(wide)  e = Cast <to = 1> (root)"


@pytest.fixture(scope="module")
def others():
    return npu_stack.Kernel(OTHERS, "pairs")


def session_of(model, kernels=None, options=None, **settings):
    settings = {"device": "sim", "verbose": True, "strict": False} | settings
    options = session_options(
        options or options_of(OPTIMISED), kernels=kernels or snake.kernel(), **settings
    )
    return ort.InferenceSession(model.SerializeToString(), options)


def without_output_types(model, *names):
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    return model


@pytest.mark.parametrize("device", snake.DEVICES)
def test_a_custom_operator_shares_a_job_with_its_neighbours_at_any_shape(device, capfd):
    session = session_of(snake_graph(), device=device, strict=True)
    for x in (snake.sample(), snake.sample((1, 7, 3))):
        snake.assert_is_the_case(session.run(None, {"x": x})[0], x)
    assert work_done(capfd.readouterr().err)[0] == 2
    assert session.run(None, {"x": snake.sample((0, 7, 3))})[0].shape == (0, 7, 3)


def test_the_importer_takes_any_domain_and_the_provider_those_that_it_is_given():
    model, x = snake_graph("2, 7, 1301", domain="com.example"), snake.sample()
    imported = npu_stack.Model(model.SerializeToString(), "sim", kernels=snake.kernel())
    snake.assert_is_the_case(imported(x)[0], x)
    session = session_of(model, kernel_domains=["other", "com.example"])
    snake.assert_is_the_case(session.run(None, {"x": x})[0], x)
    with pytest.raises(Exception, match="not a registered function"):
        session_of(model)


def test_options_outlive_their_kernel_and_serve_several_sessions():
    options = session_options(kernels=npu_stack.Kernel(snake.kernel().to_bytes()), device="sim")
    x = snake.sample((1, 7, 3))
    for _ in range(2):
        session = ort.InferenceSession(snake_graph().SerializeToString(), options)
        snake.assert_is_the_case(session.run(None, {"x": x})[0], x)


def test_a_variable_can_name_the_file(tmp_path, monkeypatch):
    snake.kernel().save(tmp_path / "snake.elf")
    monkeypatch.setenv("NPU_KERNELS", str(tmp_path / "snake.elf"))
    session = ort.InferenceSession(snake_graph().SerializeToString(), session_options(device="sim"))
    x = snake.sample((1, 7, 3))
    snake.assert_is_the_case(session.run(None, {"x": x})[0], x)


def test_onnx_runtime_learns_the_results_types_and_shapes(others):
    def described(text):
        session = session_of(without_output_types(custom_model(text), "y"), others)
        (y,) = session.get_outputs()
        return y.type, y.shape

    call = "{ y, count = npu.pairs <step = 3> (x) }"
    assert described(f"(int32[4, 10] x) => () {call}") == ("tensor(int32)", [4, 3, 2])
    _, (rows, free, two) = described(f"(int32[R, N] x) => () {call}")
    assert (rows, two) == ("R", 2)
    assert free != "N" and not isinstance(free, int)
    text = "(int16[N] a, float[5] b) => () { y = npu.left(a, b) }"
    assert described(text) == ("tensor(int16)", [5])


def test_kernels_can_stand_on_both_sides_of_the_cpu_and_on_constants(capfd):
    nodes = """first = npu.snake(x, alpha)
        wide = Cast <to = 11> (first)  again = Cast <to = 1> (wide)
        second = npu.snake(again, alpha)  fixed = npu.snake(ones, alpha)  y = Add(second, fixed)"""
    ones = np.ones((7, 1), np.float32)
    model = custom_model(
        f"(float[7, T] x) => (float[7, T] y, double[7, T] wide) {{ {nodes} }}", ones=ones
    )
    x = snake.sample((7, 9))
    y, _ = session_of(model).run(None, {"x": x})
    twice = snake.reference(snake.reference(x, epsilon=0), epsilon=0)
    np.testing.assert_allclose(y, twice + snake.reference(ones, epsilon=0), atol=1e-5)
    assert work_done(capfd.readouterr().err)[0] == 2


def branching(attributes, otherwise="e = Neg(x)"):
    call = f"t = npu.snake <{attributes}> (x, alpha)"
    sides = f"""then_branch = a () => (float[7, 3] t) {{ {call} }},
        else_branch = b () => (float[7, 3] e) {{ {otherwise} }}"""
    return custom_model(f"(float[7, 3] x, bool c) => (float[7, 3] y) {{ y = If <{sides}> (c) }}")


@pytest.mark.parametrize("otherwise", ["e = Neg(x)", ON_THE_CPU], ids=["device's", "CPU's"])
def test_a_branch_can_have_a_custom_operator(otherwise, capfd):
    session, x = session_of(branching("epsilon = 2.0", otherwise)), snake.sample((7, 3))
    (y,) = session.run(None, {"x": x, "c": np.array(True)})
    np.testing.assert_allclose(y, snake.reference(x, epsilon=2), atol=1e-6)
    assert work_done(capfd.readouterr().err)[0] == 1


def test_a_branch_of_the_devices_that_does_not_fit_fails_when_it_is_taken():
    session = session_of(branching("epsilom = 2.0"))
    with pytest.raises(Exception, match="no attribute 'epsilom'"):
        session.run(None, {"x": snake.sample((7, 3)), "c": np.array(True)})


def test_a_context_model_has_its_kernel_inside(tmp_path):
    entries = {"ep.context_enable": "1", "ep.context_file_path": str(tmp_path / "compiled.onnx")}
    session_of(snake_graph(), options=options_of(**entries), input_shape={"x": "2x7x1..2000"})
    session = npu_session(tmp_path / "compiled.onnx", device="sim")
    for x in (snake.sample(), snake.sample((2, 7, 3))):
        snake.assert_is_the_case(session.run(None, {"x": x})[0], x)


def test_a_failed_assert_fails_one_run_with_its_line(others):
    model = custom_model("(int32[1, 2] x) => (int32[1, 2, 2] y) { y = npu.pairs(x) }")
    session = session_of(model, [snake.kernel(), others])
    with pytest.raises(Exception, match=r"pairs\.c:6\b"):
        session.run(None, {"x": np.int32([[1, 13]])})
    assert session.run(None, {"x": np.int32([[1, 2]])})[0].tolist() == [[[1, -1], [2, -2]]]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (snake_graph(attributes="epsilom = 1.0"), "snake 'wavy' runs only on the NPU.*'epsilom'"),
        (snake_graph(attributes='epsilon = "small"'), "'epsilon' is no number"),
        (snake_graph("2, 6, 5"), r"'alpha' has the shape \[7\].* channels = 6"),
        (branching("epsilom = 1.0", ON_THE_CPU), "snake 't' runs only on the NPU.*'epsilom'"),
        (
            custom_model("(int32[7, 1] x) => (float[7, 1] y) { y = npu.snake(x, alpha) }"),
            r"'tensor\(int32\)' of input parameter \(x\) of operator \(snake\)",
        ),
    ],
    ids=["name", "value", "shape", "in a branch", "type"],
)
def test_a_node_that_does_not_fit_its_kernel_fails_the_session_with_the_reason(model, reason):
    with pytest.raises(Exception, match=reason):
        session_of(model)


def test_a_missing_file_and_a_wrong_domain_fail_at_once(tmp_path):
    with pytest.raises(Exception, match=r"absent\.elf: No such file"):
        session_options(kernels=tmp_path / "absent.elf")
    with pytest.raises(Exception, match="domains other than ONNX's own"):
        session_options(kernels=snake.kernel(), kernel_domains="ai.onnx")
    with pytest.raises(Exception, match="no kernels to register"):
        library = npu_stack.library_path("libnpu-onnxruntime.so")
        ort.SessionOptions().register_custom_ops_library(str(library))


def test_a_kernel_takes_its_operands_scale_and_zero_point_from_attributes(others):
    def model_with(attributes: str) -> onnx.ModelProto:
        nodes = f"q = QuantizeLinear(x, scale, zero)  y = npu.real {attributes} (q)"
        text = f"(float[3] x) => (float[3] y) {{ {nodes} }}"
        return custom_model(text, scale=np.float32(0.5), zero=np.int8(10))

    model, x = model_with("<x_scale = 0.5, x_zero_point = 10>"), np.float32([1, 2, 3])
    assert session_of(model, others).run(None, {"x": x})[0].tolist() == [1, 2, 3]
    imported = npu_stack.Model(model.SerializeToString(), "sim", kernels=others)
    assert imported(x)[0].tolist() == [1, 2, 3]
    with pytest.raises(Exception, match="needs the attribute 'x_scale'"):
        session_of(model_with(""), others)
    with pytest.raises(npu_stack.Error, match="needs the attribute 'x_scale'"):
        npu_stack.Model(model_with("").SerializeToString(), "sim", kernels=others)


@pytest.mark.parametrize(
    ("nodes", "chosen"),
    [
        ("some = Compress <axis = 0> (x, keep)", lambda x: x[x > 0]),
        (
            "at = NonZero(keep)  flat = Reshape(at, line)  some = Cast <to = 1> (flat)",
            lambda x: np.flatnonzero(x > 0),
        ),
    ],
    ids=["Compress", "NonZero"],
)
def test_a_kernel_can_follow_a_result_whose_size_depends_on_the_data(others, nodes, chosen):
    rest = "a = npu.backwards(some)  b = Neg(a)  c = npu.backwards(b)  y = Sub(a, c)"
    text = f"(float[5] x) => (float[N] y) {{ keep = Greater(x, zero)  {nodes}  {rest} }}"
    model = custom_model(text, zero=np.float32(0), line=np.int64([-1]))
    session = session_of(model, others)
    for x in np.float32([[1, -2, 3, 9, -5], [-1, 2, -3, -4, 7], [-1] * 5]):
        assert session.run(None, {"x": x})[0].tolist() == (chosen(x)[::-1] + chosen(x)).tolist()


def test_kernels_may_be_given_as_a_files_bytes(others):
    elf, x = snake.kernel().to_bytes(), snake.sample()
    model = snake_graph("2, 7, 1301")
    for kernels in (elf, [others, bytearray(elf)]):
        snake.assert_is_the_case(session_of(model, kernels).run(None, {"x": x})[0], x)
        imported = npu_stack.Model(model.SerializeToString(), "sim", kernels=kernels)
        snake.assert_is_the_case(imported(x)[0], x)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("backwards", r"needs a custom domain, as in npu\.backwards$"),
        (
            "npu.backward",
            r"no loaded kernel has that name \(loaded: pairs, real, backwards, left\)$",
        ),
    ],
)
def test_a_node_that_misses_its_kernel_is_told_how(others, kind, advice):
    model = custom_model(f"(float[3] x) => (float[3] y) {{ y = {kind}(x) }}")
    with pytest.raises(npu_stack.Error, match=advice):
        npu_stack.Model(model.SerializeToString(), "sim", kernels=others)
