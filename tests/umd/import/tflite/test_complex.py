# SPDX-License-Identifier: MIT
"""Complex tensors, which are pairs of floats at a model's boundary, and few operators take."""

import numpy as np
import pytest
from harness import Case, npu
from reference import run_reference
from tflite_builder import ModelBuilder

NUMBERS = np.complex64([[[3 + 4j, -1e30 + 1e30j, complex(np.nan, np.inf)]], [[0, 1e-30j, -2]]])


def check(b, output, sample, folder):
    content = b.build([output])
    Case("complex", content, [sample], run_reference(content, [sample])).check_in_process(folder)


@pytest.mark.parametrize("name", ["COMPLEX_ABS", "IMAG", "REAL"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_a_complex_input_or_constant_is_taken_apart(name, is_constant, tmp_path):
    b = ModelBuilder()
    x = b.input(np.complex64, NUMBERS.shape)
    y = b.operator(name, [b.constant(NUMBERS) if is_constant else x], [b.tensor("f")])
    check(b, y, [NUMBERS], tmp_path)


def test_shapes_leave_out_the_parts(tmp_path):
    b = ModelBuilder()
    x = b.input(np.complex64, NUMBERS.shape)
    x = b.operator("EXPAND_DIMS", [x, b.integers(-1)], [b.tensor(np.complex64)])
    x = b.operator("SQUEEZE", [x], [b.tensor(np.complex64)], "Squeeze", squeezeDims=[-3])
    x = b.operator("RESHAPE", [x, b.integers([-1, 2])], [b.tensor(np.complex64)])
    check(b, x, [NUMBERS], tmp_path)


@pytest.mark.parametrize("lengths", [(1, 8), (4, 4), (16, 2048)])
def test_a_spectrum_can_be_an_output(lengths, tmp_path):
    b = ModelBuilder()
    x = np.random.default_rng(0).standard_normal((2, 5, 7), "f")
    inputs = [b.input("f", x.shape), b.integers(lengths)]
    check(b, b.operator("RFFT2D", inputs, [b.tensor(np.complex64)]), [x], tmp_path)


@pytest.mark.parametrize(
    ("name", "inputs", "output", "message"),
    [
        ("MUL", "FF", "F", "not supported with complex64"),
        ("CAST", "F", "f", "not supported with complex64"),
        ("CAST", "f", "F", "not supported with complex64"),
        ("SHAPE", "F", "i", "not supported with complex64"),
        ("SQUEEZE", "f", "F", "not supported with complex64"),
        ("SQUEEZE", "F", "f", "its output is not complex64"),
        ("REAL", "f", "f", "its input is not complex64"),
        ("REAL", "D", "d", "complex128"),
    ],
)
def test_other_uses_are_refused(name, inputs, output, message, tmp_path):
    b = ModelBuilder()
    y = b.operator(name, [b.input(dtype, (3, 2)) for dtype in inputs], [b.tensor(output)])
    (tmp_path / "model.tflite").write_bytes(b.build([y]))
    assert message in npu("run", tmp_path / "model.tflite", status=1).stderr


def test_a_custom_kernel_does_not_take_them_for_floats(tmp_path):
    (tmp_path / "first.c").write_text(
        "#include <npu/kernel.h>\n"
        'NPU_KERNEL(first, (const float* x, float* y), "x[n...] -> y[1]") { *y = *x; }\n'
    )
    npu("cc", tmp_path / "first.c", "-o", tmp_path / "first.elf")
    b = ModelBuilder()
    y = b.operator("first", [b.input(np.complex64, [3])], [b.tensor("f")])
    (tmp_path / "model.tflite").write_bytes(b.build([y]))
    refusal = npu("run", tmp_path / "model.tflite", "--kernels", tmp_path / "first.elf", status=1)
    assert "not supported with complex64" in refusal.stderr
