# SPDX-License-Identifier: MIT
"""Custom operators, which the user's kernels compute."""

import numpy as np
import pytest
import snake
from ai_edge_litert.interpreter import OpResolverType
from delegation import delegated, invoke, partition_count
from snake_model import snake_model
from tflite_builder import ModelBuilder

import npu_stack
from npu_stack import litert

SPLIT = r"""
NPU_KERNEL(split, (const int8_t* x, float* real, int32_t* sign, int n, float x_scale,
                   int x_zero_point, int least), "x[n...] -> real[n...], sign[n...]; cut n") {
    for (int i = 0; i < n; ++i) {
        assert(x[i] >= least);
        real[i] = x_scale * (x[i] - x_zero_point);
        sign[i] = x[i] < x_zero_point ? -1 : 1;
    }
    printf("least is %d\n", least);
}
"""


@pytest.fixture(scope="module")
def split():
    return npu_stack.Kernel(SPLIT)


def split_model():
    b = ModelBuilder()
    outputs = [b.tensor(np.float32, [3]), b.tensor(np.int32, [3])]
    b.operator("split", [b.input(np.int8, [3], 0.5, 2)], outputs, least=-100)
    return b.build(outputs)


@pytest.mark.parametrize("device", snake.DEVICES)
def test_a_custom_operator_shares_a_job_with_its_neighbours_at_any_shape(device):
    delegate = litert.delegate(device=device, strict=True, kernels=snake.kernel())
    interpreter = delegated(snake_model(), delegate, OpResolverType.AUTO)
    for x in (snake.sample(), snake.sample((7, 3))):
        snake.assert_is_the_case(invoke(interpreter, [x])[0], x)
    assert (partition_count(interpreter), litert.counters(delegate).jobs) == (1, 2)


def test_the_importer_takes_the_same_file_with_a_range_of_shapes(split, tmp_path):
    split.save(tmp_path / "split.elf")
    kernels, shape = [tmp_path / "split.elf", snake.kernel()], (2, 7, range(1, 2000))
    model = npu_stack.Model(snake_model(), "sim", kernels=kernels, input_shape=shape)
    saved = npu_stack.Model(model.program.to_bytes(), "sim")
    snake.assert_is_the_case(saved(snake.sample())[0], snake.sample())


def test_the_cpu_can_read_a_custom_operators_result():
    b = ModelBuilder()
    inputs = [b.input(np.float32, (7, 4)), b.constant(snake.ALPHA)]
    wavy = b.operator("snake", inputs, [b.tensor(np.float32)])
    wide = b.operator("CAST", [wavy], [b.tensor(np.float64)])
    delegate = litert.delegate(device="sim", strict=False, kernels=snake.kernel())
    x = snake.sample((7, 4))
    (y,) = invoke(delegated(b.build([wide]), delegate), [x])
    np.testing.assert_allclose(y, snake.reference(x, epsilon=0), atol=1e-6)


def test_a_variable_lists_the_files_and_a_kernel_sees_its_quantization(
    split, tmp_path, monkeypatch, capfd
):
    snake.kernel().save(tmp_path / "a.elf")
    split.save(tmp_path / "b.elf")
    monkeypatch.setenv("NPU_KERNELS", f"{tmp_path}/a.elf:{tmp_path}/b.elf")
    delegate = litert.delegate(device="sim", strict=True)
    (tmp_path / "b.elf").unlink()
    real, sign = invoke(delegated(split_model(), delegate), [np.int8([-8, 2, 5])])
    assert (real.tolist(), sign.tolist()) == ([-5, 0, 1.5], [-1, 1, 1])
    assert "least is -100\n" in capfd.readouterr().err
    with pytest.raises(ValueError, match=r"NPU_KERNELS: .*b\.elf"):
        litert.delegate(device="sim")


def test_a_failed_assert_fails_one_invocation_with_its_line(split):
    interpreter = delegated(split_model(), litert.delegate(device="sim", kernels=[split]))
    with pytest.raises(RuntimeError, match=r"split\.c:5\b"):
        invoke(interpreter, [np.int8([0, -101, 0])])
    assert invoke(interpreter, [np.int8([2, 2, 2])])[1].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"dtype": np.int32}, "its input 'x' is int32, but the kernel snake takes float32"),
        ({"epsilom": 1.0}, "'epsilom'"),
        ({"epsilon": "small"}, "its option 'epsilon' is no number"),
    ],
)
def test_an_operator_that_does_not_fit_its_kernel_is_explained(changes, reason, capfd):
    delegate = litert.delegate(device="sim", strict=False, kernels=snake.kernel())
    with pytest.raises(RuntimeError, match="unresolved custom op: snake"):
        delegated(snake_model(**changes), delegate)
    assert reason in capfd.readouterr().err


def test_files_that_are_missing_or_disagree_fail_the_delegate(split, tmp_path):
    with pytest.raises(ValueError, match=r"absent\.elf: No such file"):
        litert.delegate(device="sim", kernels=tmp_path / "absent.elf")
    other = npu_stack.Kernel('NPU_KERNEL(split, (const bool* x, bool* y), "x[] -> y[]") {}')
    with pytest.raises(ValueError, match="two files have a kernel named split"):
        litert.delegate(device="sim", kernels=[split, other])


def test_kernels_may_be_given_as_a_files_bytes(split):
    interpreter = delegated(split_model(), litert.delegate(device="sim", kernels=split.to_bytes()))
    assert invoke(interpreter, [np.int8([-8, 2, 5])])[0].tolist() == [-5, 0, 1.5]


def test_the_importer_lists_the_loaded_kernels_if_none_has_an_operators_name(split):
    with pytest.raises(npu_stack.Error, match=r"snake .*has that name \(loaded: split\)$"):
        npu_stack.Model(snake_model(), "sim", kernels=split)
