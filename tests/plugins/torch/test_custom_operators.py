# SPDX-License-Identifier: MIT
"""The user's kernels as operators of torch.library."""

import os
import subprocess
import sys

import numpy as np
import pytest
import snake
import snake_steps
import torch

import npu_stack

OTHERS = r"""
NPU_KERNEL(thin, (const int32_t* x, int32_t* y, float* last, int rows, int n, float lambda,
                  int step),
           "x[rows..., n] -> y[rows..., max(ceil(n, step), 1)], last[]; lambda = -inf") {
    for (int i = 0; i < rows * n; ++i) {
        assert(x[i] > 0);
        if (i % n % step == 0) *y++ = x[i] + n;
    }
    *last = lambda;
}
NPU_KERNEL(scramble, (const uint32_t* x, uint32_t* y, int n, int n_total, bool says),
           "x[n...] -> y[n...]; cut n; says = false") {
    for (int i = 0; i < n; ++i) y[i] = ~x[i];
    if (says) printf("%d words\n", n_total);
}
NPU_KERNEL(shift, (const void* x, const int16_t* by, void* y, int n), "x[n], by[] -> y[n]") {
    for (int i = 0; i < n; ++i) ((int16_t*)y)[i] = ((const int16_t*)x)[i] + *by;
}
"""
ALPHA = torch.from_numpy(snake.ALPHA)


@pytest.fixture(scope="module")
def others():
    elf = npu_stack.Kernel(OTHERS, "thin").to_bytes()
    return lambda name: npu_stack.Kernel(elf, name).torch_op()


def counted(function, *arguments, **named):
    """Its result, and the number of its jobs."""
    before = torch.npu.counters().jobs
    return function(*arguments, **named), torch.npu.counters().jobs - before


def check_case(folder, jobs):
    assert jobs == [3, 1]
    for name in ("eager", "compiled"):
        snake.assert_is_the_case(np.load(folder / f"{name}.npy"), snake.sample())


@pytest.fixture
def case(tmp_path):
    snake_steps.prepare(tmp_path, snake.kernel(), snake.sample(), snake.ALPHA, snake.EPSILON)
    return tmp_path


def test_the_example_is_one_job_alone_and_shares_one_when_compiled(case):
    check_case(
        case, [snake_steps.run(case, "eager"), snake_steps.run(case, "compiled", compiles=True)]
    )


def test_the_smallest_sram_gives_the_same_bytes(case):
    variables = os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": "sram=64K"}
    said = subprocess.check_output([sys.executable, snake_steps.__file__, case], env=variables)
    check_case(case, list(map(int, said.split())))


def test_the_schema_has_the_attributes_and_their_defaults(others):
    assert snake.kernel().torch_op() is npu_stack.Kernel(snake.kernel().to_bytes()).torch_op()
    others("thin")
    for name, expected in {
        "snake": "(Tensor x, Tensor alpha, float epsilon=1e-9) -> Tensor",
        "thin": "(Tensor x, SymInt step, float? lambda=None) -> (Tensor, Tensor)",
    }.items():
        schema = getattr(torch.ops.npu_kernels, name).default._schema
        assert schema == torch._C.parse_schema(f"npu_kernels::{name}{expected}")


def test_another_kernel_of_the_same_name_leaves_the_first_alone(others):
    first, text = others("shift"), '(const bool* x, bool* y), "x[] -> y[]") { *y = !*x; }'
    second = npu_stack.Kernel(f"NPU_KERNEL(shift, {text}").torch_op()
    assert second(torch.tensor(False).to("npu")).item() is True
    x = torch.tensor([1, 2], dtype=torch.int16)
    assert first(x.to("npu"), x[1]).tolist() == [3, 4]


def test_views_and_empty_tensors_are_used_where_they_are():
    op, alpha = snake.kernel().torch_op(), ALPHA.to("npu")
    whole = torch.from_numpy(snake.sample((9, 14)))
    for view in (lambda x: x[1:, ::2].T, lambda x: x[2, :5].expand(7, 5), lambda x: x[:7, :0]):
        y, jobs = counted(op, view(whole.to("npu")), alpha)
        assert (y.device.type, jobs <= 1) == ("npu", True)
        expected = snake.reference(view(whole).numpy(), epsilon=0)
        np.testing.assert_allclose(y.cpu(), expected, atol=1e-6)


def test_tensors_on_the_cpu_go_to_the_device_and_back(others, capfd):
    y, jobs = counted(others("scramble"), torch.tensor([0, 2**31], dtype=torch.uint32), says=True)
    assert (y.is_cpu, y.tolist(), jobs) == (True, [2**32 - 1, 2**31 - 1], 1)
    assert "2 words\n" in capfd.readouterr().err
    x = torch.tensor([1.0, -2.0], dtype=torch.bfloat16)
    assert others("shift")(x, torch.tensor(128, dtype=torch.int16)).tolist() == [2, -4]


def test_shapes_that_vary_are_traced_once_and_never_padded(others):
    thin, graphs = others("thin"), []

    def backend(module, inputs):
        graphs.append(module)
        return torch._dynamo.lookup_backend("npu")(module, inputs)

    def steps(x, step):
        y, last = thin(x + 1, step)
        return y.sum(-1), y, last

    compiled = torch.compile(steps, backend=backend, dynamic=True, fullgraph=True)
    for rows, n, step in ((3, 11, 2), (5, 13, 3), (6, 9, 4)):
        x = torch.randint(0, 9, (rows, n), dtype=torch.int32)
        # Padding would read these, and fail the kernel's assert.
        memory = torch.cat([x.flatten(), torch.full([999], -5, dtype=torch.int32)]).to("npu")
        (total, y, last), jobs = counted(compiled, memory[: x.numel()].view(x.shape).detach(), step)
        expected = x[:, ::step] + 1 + n
        assert (y.tolist(), total.tolist()) == (expected.tolist(), expected.sum(-1).tolist())
        assert (last.item(), jobs) == (-np.inf, 1)
    assert len(graphs) == 1
    with pytest.raises(RuntimeError, match=r"thin\.c:6\b"):
        compiled(torch.full((4, 7), -3, dtype=torch.int32).to("npu"), 2)


def test_a_compiled_graph_can_have_a_type_that_only_kernels_take(others):
    scramble = others("scramble")
    twice = torch.compile(lambda x: scramble(scramble(x)), backend="npu", fullgraph=True)
    assert twice(torch.tensor([7, 2**31], dtype=torch.uint32).to("npu")).tolist() == [7, 2**31]


def test_a_failed_assert_raises_from_its_call_with_its_line(others):
    x = torch.tensor([1, 0], dtype=torch.int32).to("npu")
    with pytest.raises(RuntimeError, match=r"thin\.c:6\b"):
        others("thin")(x, 1)
    y, last = others("thin")(x[:1], step=1, **{"lambda": 0.5})
    assert (y.tolist(), last.item()) == ([2], 0.5)


@pytest.mark.parametrize("device", ["npu", "meta"])
def test_a_wrong_call_says_what_is_wrong(device):
    op, x, alpha = snake.kernel().torch_op(), torch.ones(7, 2).to(device), ALPHA.to(device)
    with pytest.raises(RuntimeError, match=r"'x' is torch\.int32, but must be torch\.float32"):
        op(x.int(), alpha)
    with pytest.raises(RuntimeError, match=r"'alpha' has the shape \[7\].* channels = 6"):
        op(x[1:], alpha)
    with pytest.raises(RuntimeError, match="same device"):
        op(x, ALPHA)
    with pytest.raises(RuntimeError, match="epsilom"):
        op(x, alpha, epsilom=1)


def test_a_gradient_is_an_error_until_the_user_gives_its_formula():
    op = npu_stack.Kernel(
        'NPU_KERNEL(triple, (const float* x, float* y), "x[] -> y[]") { *y = 3 * *x; }'
    ).torch_op()
    x = torch.tensor(2.0).to("npu").requires_grad_()
    with pytest.raises(RuntimeError, match="register_autograd"):
        op(x).backward()
    op.register_autograd(lambda _, gradient: op(gradient))
    op(x).backward()
    assert x.grad.item() == 3


def in_both_modes(function, *arguments):
    torch._dynamo.reset()
    compiled = torch.compile(function, backend="npu", fullgraph=True)
    return [each(*arguments).tolist() for each in (function, compiled)]


@pytest.mark.parametrize("name", ["name", "lambda", "in"])
def test_names_that_pytorch_keeps_for_itself_can_be_a_kernels(name):
    operator = npu_stack.Kernel(f"""
        NPU_KERNEL({name}, (const float* in, const float* self, float* y, float in_, int def),
                   "in[], self[] -> y[]; def = 3") {{ *y = *in * in_ + *self * def; }}
    """).torch_op()
    x = torch.tensor(2.0).to("npu")
    assert in_both_modes(lambda x: operator(x, -x, in_=5.0, def_=4), x) == [2, 2]


def test_a_scale_and_a_zero_point_are_attributes():
    real = npu_stack.Kernel("""
        NPU_KERNEL(real, (const int8_t* x, float* y, int n, float x_scale, int x_zero_point),
                   "x[n] -> y[n]") {
            for (int i = 0; i < n; ++i) y[i] = x_scale * (x[i] - x_zero_point);
        }
    """).torch_op()
    x = torch.tensor([12, 14, 16], dtype=torch.int8).to("npu")
    assert in_both_modes(lambda x: real(x, x_scale=0.5, x_zero_point=10), x) == [[1, 2, 3]] * 2
    with pytest.raises(RuntimeError, match="x_scale"):
        real(x)


def test_a_negative_zero_is_not_taken_for_a_default_of_zero():
    signed_as = npu_stack.Kernel("""
        NPU_KERNEL(signed_as, (const float* x, float* y, float sign), "x[] -> y[]; sign = 0") {
            *y = __builtin_copysignf(*x, sign);
        }
    """).torch_op()
    x = torch.tensor(2.0).to("npu")
    assert [signed_as(x).item(), signed_as(x, -0.0).item()] == [2, -2]
