# SPDX-License-Identifier: MIT
"""Scatters whose updates meet, against NumPy's unbuffered updates."""

import numpy as np
import pytest
from every_device import DEVICES, run
from graph_building import Compiled

import npu_stack as npu

REDUCTIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
KINDS = {"scatter_elements": (6,), "scatter_slices": (6,), "scatter_tuples": (6, 1)}


def numbers(random, shape, dtype):
    if dtype == "bool":
        return random.random(shape) < 0.5
    if dtype.startswith("float"):
        special = random.choice([np.nan, np.inf, -np.inf, 0], shape)
        usual = random.uniform(0.5, 2, shape) * random.choice([-1, 1], shape)
        return np.where(random.random(shape) < 0.02, special, usual).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def scattered(table, places, updates, reduction):
    is_float = table.dtype.kind == "f"
    result = table.astype("d" if is_float else table.dtype)
    if reduction == "none":
        flat = np.arange(table.size).reshape(table.shape)[places]
        for place, update in zip(flat.ravel(), updates.ravel(), strict=True):
            result.flat[place] = update
    else:
        with np.errstate(invalid="ignore"):
            REDUCTIONS[reduction].at(result, places, updates)
    return result.astype(table.dtype)


def assert_same(ours, expected):
    assert ours.dtype == expected.dtype
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(ours, expected, 8 * np.finfo(ours.dtype).eps, 1e-5)
    else:
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "uint32", "int8", "bool"])
@pytest.mark.parametrize("reduction", ["none", *REDUCTIONS])
def test_each_reduction_of_each_type(reduction, dtype):
    random = np.random.default_rng(1)
    table, updates = numbers(random, (3, 4, 5), dtype), numbers(random, (3, 9, 5), dtype)
    along = {"axis": 1, "reduction": reduction}

    indices = random.integers(0, 4, (2, 9, 4))
    places = (np.arange(2)[:, None, None], indices, np.arange(4))
    expected = scattered(table, places, updates[:2, :, :4], reduction)
    assert_same(run("scatter_elements", [table, indices, updates], along), expected)

    indices = random.integers(0, 4, 9, np.int32)
    expected = scattered(table, (slice(None), indices), updates, reduction)
    assert_same(run("scatter_slices", [table, indices, updates], along), expected)

    tuples = random.integers(0, [3, 4], (3, 9, 2))
    expected = scattered(table, (tuples[..., 0], tuples[..., 1]), updates, reduction)
    assert_same(run("scatter_tuples", [table, tuples, updates], {"reduction": reduction}), expected)


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
def test_a_table_and_updates_that_are_larger_than_sram(reduction):
    random = np.random.default_rng(2)
    table, updates = (random.standard_normal(shape, "f") for shape in [(2, 40000), (2, 9000)])
    indices = random.integers(0, 2000, (2, 9000)) * 20
    ours = run(
        "scatter_elements",
        [table, indices, updates],
        {"axis": 1, "reduction": reduction},
        DEVICES[1],
    )
    assert_same(ours, scattered(table, (np.arange(2)[:, None], indices), updates, reduction))


@pytest.mark.parametrize("given", [(1, 30, 1), (30, 1), (1,), (8,), (2, 1, 1), (30, 8)])
def test_indices_that_are_repeated_along_some_axes(given):
    random = np.random.default_rng(3)
    table, updates = (random.standard_normal(shape, "f") for shape in [(2, 4, 8), (2, 30, 8)])
    indices = random.integers(-4, 4, given)

    def function(apply, x, i, u):
        places = apply("wrap_indices", apply("broadcast", i, shape=updates.shape), np.array(4))
        return apply("scatter_elements", x, places, u, axis=1, reduction="max")

    places = (np.arange(2)[:, None, None], np.broadcast_to(indices, updates.shape), np.arange(8))
    ours = Compiled(function, table, indices, updates).result
    assert_same(ours, scattered(table, places, updates, "max"))


def test_a_long_sum_in_one_place_does_not_drift():
    inputs = [np.zeros(3, "f"), np.ones(10**6, np.int32), np.full(10**6, 0.1, "f")]
    ours = run("scatter_slices", inputs, {"reduction": "add"})
    np.testing.assert_allclose(ours, [0, 1e5, 0], 2e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reduction", ["none", "add", "min"])
def test_a_bad_index_fails_the_job_even_if_its_low_bits_are_good(kind, reduction):
    for bad in (-1, 4, 2**32 + 1, -(2**63)):
        indices = np.array([0, 1, bad, 3, 1, 0]).reshape(KINDS[kind])
        with pytest.raises(npu.Error, match="out of range"):
            run(kind, [np.zeros(4, "f"), indices, np.ones(6, "f")], {"reduction": reduction})


def test_an_index_cannot_reach_into_the_next_row():
    inputs = [np.zeros((2, 3), "f"), np.array([[3], [0]]), np.ones((2, 1), "f")]
    with pytest.raises(npu.Error, match="out of range"):
        run("scatter_elements", inputs, {"axis": 1})


@pytest.mark.parametrize("kind", KINDS)
def test_no_updates_leave_the_table_as_it_is(kind):
    table, indices = np.float32([1, 2, 3]), np.zeros((0, *KINDS[kind][1:]), np.int64)
    ours = run(kind, [table, indices, np.zeros(0, "f")], {"reduction": "max"})
    np.testing.assert_array_equal(ours, table)
