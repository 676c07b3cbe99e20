# SPDX-License-Identifier: MIT
"""What the graph's attributes say of NaNs and casts, and its checks of data, against NumPy."""

import numpy as np
import pytest
from graphs import graph_of, run_node
from numpy.lib.stride_tricks import sliding_window_view

import npu_stack as npu
from npu_stack import DType

RANDOM = np.random.default_rng(3)


def with_nans(length):
    """Rows with a NaN in no place, in the first, middle or last, in two, and in all."""
    x = RANDOM.standard_normal((6, length), "f")
    x[1, 0] = x[2, length // 2] = x[3, -1] = x[4, 1] = x[4, -2] = x[5] = np.nan
    return x


def check(kind, inputs, expected, attributes):
    np.testing.assert_array_equal(run_node(kind, inputs, expected, attributes), expected)


@pytest.mark.parametrize("length", [5, 100, 40_000])
@pytest.mark.parametrize(("name", "loser"), [("max", -np.inf), ("min", np.inf)])
def test_a_nan_anywhere_in_a_fold_wins_or_is_passed_over(name, loser, length):
    x = with_nans(length)
    fold, position = getattr(np, name), getattr(np, f"arg{name}")
    check(f"reduce_{name}", [x], fold(x, 1), {"axes": [1], "nan": "propagate"})
    numbers = np.where(np.isnan(x), np.float32(loser), x)
    check(f"reduce_{name}", [x], fold(numbers, 1), {"axes": [1], "nan": "ignore"})
    check(f"arg_{name}", [x], position(x, 1), {"axis": 1, "nan": "propagate"})
    y = x[::-1].copy()
    check(f"{name}imum", [x, y], getattr(np, f"{name}imum")(x, y), {"nan": "propagate"})


@pytest.mark.parametrize("size", [3, 9000])
def test_a_nan_anywhere_in_a_pool_wins_or_is_passed_over(size):
    x = with_nans(size + 7).T.reshape(1, 1, -1, 6).copy()
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 0)], constant_values=-np.inf)
    for mode, taps in (("propagate", padded), ("ignore", np.fmax(padded, -np.inf))):
        expected = sliding_window_view(taps, size, 2).max(-1)
        attributes = {"window": [1, size], "padding": [0, 0, 1, 2], "nan": mode}
        check("max_pool_2d", [x], expected, attributes)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("kind", ["div", "floor_div", "floor_mod"])
def test_an_integer_divided_by_zero_fails_the_job_and_the_next_one_works(kind, dtype):
    a, b = np.full((3, 50_000), 6, dtype), np.full(50_000, 3, dtype)
    model = npu.Model(graph_of(kind, [a, b], a.shape, {}, DType.of(dtype)).compile())
    with pytest.raises(npu.Error, match="integer division by zero"):
        model(a, np.where(np.arange(b.size) == 49_999, 0, b))
    np.testing.assert_array_equal(model(a, b)[0], a % b if kind == "floor_mod" else a // b)


@pytest.mark.parametrize("size", [0, 4])
def test_a_saved_program_keeps_the_message_of_a_requirement(size, tmp_path):
    x, holds = np.arange(size, dtype="f"), np.ones((2, 3), bool)
    graph = graph_of("require", [x, holds], x.shape, {"message": "the {mask} is 100% wrong"})
    graph.compile().save(tmp_path / "model.npu")
    model = npu.Model(tmp_path / "model.npu")
    np.testing.assert_array_equal(model(x, holds)[0], x)
    holds[1, 2] = False
    with pytest.raises(npu.Error, match=r"the \{mask\} is 100% wrong"):
        model(x, holds)


def test_integer_bounds_need_not_fit_a_float():
    x = np.array([-(2**40), 0, 2**40])
    check("clamp", [x], x.clip(-16777217, 2**31 - 1), {"min": -16777217, "max": 2**31 - 1})
