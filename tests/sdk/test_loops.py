# SPDX-License-Identifier: MIT
"""What the SDK's flags make of plain loops."""

import struct
from pathlib import Path

import numpy as np
import pytest
from sdk_support import NPU, call, kernel, sections


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 1100])
def test_vectorised_loops_give_what_scalar_ones_do(driver, calling_driver, count):
    operands = np.random.default_rng(count).normal(size=4800).astype(np.float32)
    record = struct.pack("<i", count) + operands.tobytes()
    found, expected = (
        np.frombuffer(each.run("loops", record), np.uint32).reshape(33, -1)
        for each in (driver, calling_driver)
    )
    np.testing.assert_array_equal(found, expected)


def test_a_loop_that_has_a_call_in_it_stays_short():
    values = ["sinf(x[i])", "powf(x[i], n)", "x[i] * 0.1", "(_Float16)x[i]"]
    loops = "\n".join(f"for (int i = 0; i < n; ++i) y[i] += erff({each});" for each in values)
    Path("k.c").write_text(kernel(loops, "#include <math.h>"))
    call(NPU, "cc", "k.c")
    assert sections("k.elf")[".text"][1] < 4096 * len(values)
