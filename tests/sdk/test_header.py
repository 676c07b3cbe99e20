# SPDX-License-Identifier: MIT
"""<npu/kernel.h>, for the host and in the stricter dialects."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from places import CHECKOUT
from sdk_support import LEAKY_RELU, NPU, call, kernel

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wmissing-prototypes", "-Werror"]


def test_a_kernel_is_a_plain_function_on_the_host():
    Path("k.c").write_text(LEAKY_RELU)
    call("cc", "-shared", f"-I{CHECKOUT}/include", *WARNINGS, "k.c", "-o", "k.so")
    x, y = np.float32([-4, 3]), np.float32([0, 0])
    ctypes.CDLL(str(Path("k.so").resolve())).leaky_relu(x.ctypes, y.ctypes, 2, ctypes.c_float(0.5))
    assert y.tolist() == [-2, 3]


@pytest.mark.parametrize("flag", ["-std=c99", "-std=c23", "-ffast-math"])
def test_the_headers_suit_other_flags(flag):
    names = [path.name for path in (CHECKOUT / "sdk/include").glob("*.h")]
    includes = "".join(f"#include <{name}>\n" for name in names)
    Path("k.c").write_text(kernel("assert(n > 0); y[0] = logf(x[0]);", includes))
    call(NPU, "cc", "-fsyntax-only", flag, *WARNINGS, "k.c")


def test_ndebug_leaves_assertions_out():
    Path("k.c").write_text(kernel("assert(n > 12345);"))
    assert "n > 12345" in call(NPU, "cc", "-S", "k.c", "-o", "-")
    assert "12345" not in call(NPU, "cc", "-S", "-DNDEBUG", "k.c", "-o", "-")
