# SPDX-License-Identifier: MIT
"""The functions of <npu/kernel.h>, on a device in its checking mode."""

from pathlib import Path

import numpy as np
import pytest
from sdk_support import NPU, call

import npu_stack


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    file = tmp_path_factory.mktemp("commands") / "commands.elf"
    call(NPU, "cc", Path(__file__).with_name("commands.c"), "-Werror", "-o", file)
    device = npu_stack.Device("sim:cores=3,check=on")
    return lambda name, *inputs: npu_stack.Kernel(file, name, device=device)(*inputs)


def numbers(*shape):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(np.float32)


@pytest.mark.parametrize("count", [1, 1000])
def test_loads_and_stores_take_effect_in_order(run, count):
    np.testing.assert_array_equal(run("copy", numbers(count)), numbers(count))


def test_rows_are_strided_in_memory(run):
    x = numbers(7, 10)
    np.testing.assert_array_equal(run("swap", x), np.roll(x, 5, axis=1))


def test_rows_are_gathered_from_inside_the_table(run):
    table, at = numbers(9, 5), np.int32([8, 0, 3, 3])
    np.testing.assert_array_equal(run("gather", table, at), table[at])
    with pytest.raises(npu_stack.Error, match=r"commands\.c"):
        run("gather", table, at + 1)


def test_products_accumulate(run):
    a, b = numbers(5, 19), numbers(19, 3)
    np.testing.assert_array_equal(run("twice_the_product", a, b), 2 * a @ b)


def test_each_core_has_its_number(run):
    assert run("count_cores", np.int32([1])).tolist() == [3, 0b111]
