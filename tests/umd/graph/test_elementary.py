# SPDX-License-Identifier: MIT
"""Elementary functions, bits and running products, over the whole range of their arguments."""

import numpy as np
import pytest
from cases_arrays import BITWISE, FUNCTIONS
from every_device import assert_on_every_device, run

SPECIAL = np.float32([0, 1e-45, 1e-38, 0.5, 1, 2, 88.7, 89.4, 2**30, 3.4e38, np.inf, np.nan])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]


def assert_within_steps(ours, exact, steps):
    """Each element by its own size. Zeros keep their signs."""
    expected = exact.astype("f")
    np.testing.assert_allclose(ours, expected, steps * 2**-23, 2e-45)
    is_zero = exact == 0
    np.testing.assert_array_equal(np.signbit(ours[is_zero]), np.signbit(expected[is_zero]))


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_a_function_is_close_at_every_magnitude_and_has_the_special_values_of_c(kind):
    sizes = np.float32(2 ** np.random.default_rng(0).uniform(-149, 127.9, 4000))
    near_one = 1 + sizes[(sizes < 2) & (sizes > 1e-8)] * [[1], [-1]]
    x = np.concatenate([sizes, near_one.ravel(), np.linspace(0, 90, 2000)], dtype="f")
    x = np.concatenate([x, -x, SPECIAL])
    with np.errstate(all="ignore"):
        assert_within_steps(run(kind, [x], {}), FUNCTIONS[kind][0](x.astype("d")), 5)


def test_atan2_has_every_quadrant_and_the_special_values_of_c():
    random = np.random.default_rng(0)
    scattered = random.standard_normal(80) * 10 ** random.uniform(-9, 9, 80)
    x = np.concatenate([SPECIAL, scattered, random.standard_normal(80)], dtype="f")
    assert_within_steps(run("atan2", [x[:, None], x], {}), np.arctan2(x[:, None], x, dtype="d"), 5)


def edges_of(dtype):
    limits = np.iinfo(dtype)
    near = np.array([-64, -2, -1, 0, 1, 2, 3, limits.bits - 1, limits.bits, 65]).astype(dtype)
    return np.concatenate([near, np.array([limits.min, limits.max, limits.max // 3], dtype)])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bits_of_extreme_integers(dtype):
    x = edges_of(dtype)
    for kind, function in BITWISE.items():
        np.testing.assert_array_equal(run(kind, [x[:, None], x], {}), function(x[:, None], x), kind)
    np.testing.assert_array_equal(run("bitwise_not", [x], {}), ~x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_an_integer_power_wraps_and_a_negative_one_is_truncated(dtype):
    x = edges_of(dtype)
    powers = [
        [pow(a, abs(b), 2**64) * (b >= 0 or abs(a) == 1) for b in x.tolist()] for a in x.tolist()
    ]
    expected = np.array(powers, np.uint64).astype(dtype)
    for device in ("sim", "sim:sram=64K,cores=3,check=on"):
        np.testing.assert_array_equal(run("integer_pow", [x[:, None], x], {}, device), expected)


def test_a_running_product_neither_drifts_nor_overflows_before_the_true_one():
    x = np.full((3, 30000), 1 + 2**-15, "f")
    x[1, :4], x[2, :5] = [0, 1, 1e30, 1e30], [1e-30, 1, 1e30, 1e30, 1e-30]
    ours, exact = run("cumulative_product", [x], {"axis": 1}), x.cumprod(1, "d")
    assert_within_steps(ours, exact, 2)
    x = x[:1, :9000].reshape(-1, 5) * np.float32([1, -2, 3, 0.1, 1])
    assert_on_every_device("cumulative_product", [x], {"axis": 1}, x.cumprod(1, "d"))


def test_a_running_logarithm_keeps_infinities_and_nan():
    x = np.float32([[-np.inf, -np.inf, 1, -200, 300], [0, np.inf, np.inf, np.nan, 1]])
    with np.errstate(invalid="ignore"):
        exact = np.logaddexp.accumulate(x, 1, "d")
    assert_within_steps(run("cumulative_log_sum_exp", [x], {"axis": 1}), exact, 2)


def test_the_determinant_of_a_large_matrix_whose_rows_need_swapping():
    random = np.random.default_rng(0)
    x = random.permutation(np.eye(150) + random.standard_normal((150, 150)) / 50).astype("f")
    assert_on_every_device("determinant", [x], {}, np.linalg.det(x.astype("d")))
