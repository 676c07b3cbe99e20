# SPDX-License-Identifier: MIT
"""The arithmetic that the cores have no instructions for, against the host's."""

import re
from pathlib import Path

import numpy as np
import pytest
from sdk_support import all_pairs, assert_same, floats, special_values

COUNT = 20_000
OPERATIONS = Path(__file__).with_name("operations.inc").read_text()
CONVERSIONS = re.findall(r"MAP\((\w+\d)_to_(\w+),", OPERATIONS)
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def integers(dtype, seed):
    """Of every length, and with runs of zeros at the end, which make ties."""
    bits = np.iinfo(dtype).bits
    shifts = np.random.default_rng(seed).integers(0, bits, (2, COUNT)).astype(dtype)
    limits = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    values = floats(dtype, COUNT, seed) >> shifts[0]
    return np.concatenate([limits, values, values << shifts[1]])


def pairs_of_doubles():
    random = np.random.default_rng(0)
    wild = floats(np.float64, COUNT, 1)
    short = integers(np.int64, 2).astype(np.float64)
    pairs = [
        all_pairs(special_values(np.float64)),
        (wild, floats(np.float64, COUNT, 3)),
        (wild, wild * random.normal(size=COUNT) * 2.0 ** random.integers(-60, 60, COUNT)),
        (wild, -(wild.view(np.int64) + random.integers(-3, 4, COUNT)).view(np.float64)),
        (short / 4, short[::-1]),
        (short * 2.0**-1074, random.integers(1, 64, len(short)) / 16),
    ]
    return np.concatenate(pairs, axis=1)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "copysign"])
def test_doubles_are_rounded_as_the_host_rounds_them(driver, name):
    a, b = pairs_of_doubles()
    assert_same(driver.map(name, np.float64, a, b), getattr(np, name)(a, b), a, b)


def test_doubles_compare(driver):
    a, b = pairs_of_doubles()[:, ::3]
    for name in ("less", "less_equal", "equal", "not_equal", "greater_equal", "greater"):
        np.testing.assert_array_equal(driver.map(name, bool, a, b), getattr(np, name)(a, b), name)
    np.testing.assert_array_equal(driver.map("unordered", bool, a, b), np.isnan(a) | np.isnan(b))
    a, b = all_pairs(special_values(np.float64))
    for name in ("fmin", "fmax"):
        np.testing.assert_array_equal(driver.map(name, np.float64, a, b), getattr(np, name)(a, b))


@pytest.mark.parametrize("name", ["ceil", "fabs", "floor", "round", "sqrt", "trunc"])
def test_the_functions_of_double_are_exact(calling_driver, name):
    quarters = integers(np.int64, 4) / 4
    a = np.concatenate([special_values(np.float64), floats(np.float64, COUNT), quarters])
    if name == "round":
        expected = np.copysign(np.trunc(a) + np.sign(a) * (abs(a - np.trunc(a)) >= 0.5), a)
    else:
        expected = getattr(np, name)(a)
    assert_same(calling_driver.map(name, np.float64, a), expected, a)


def values_to_convert(source, target):
    if np.issubdtype(source, np.integer):
        return integers(source, 5)
    if source == "float16":
        return HALVES
    # The points halfway between values of the narrower formats, and those next to them.
    narrow = HALVES[::3] if target == "float16" else floats(np.float32, COUNT)
    ties = (narrow.astype(np.float64) + np.nextafter(narrow, narrow.dtype.type(0))) / 2
    ties = np.append(ties, 65520).astype(source)
    near = [np.nextafter(ties, ties * side) for side in (0, 2)]
    quarters = (integers(np.int64, 6) / 4).astype(source)
    values = np.concatenate([special_values(source), floats(source, COUNT), ties, *near, quarters])
    if np.issubdtype(target, np.integer):
        limits = np.iinfo(target)
        return values[(np.trunc(values) >= limits.min) & (values < float(limits.max + 1))]
    return values


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
def test_conversions_give_what_the_hosts_do(driver, source, target):
    a = values_to_convert(source, target)
    assert_same(driver.map(f"{source}_to_{target}", target, a), a.astype(target), a)


def test_halves_multiply(driver):
    a, b = floats(np.float16, COUNT, 7), floats(np.float16, COUNT, 8)
    assert_same(driver.map("half_product", np.float16, a, b), a * b, a, b)


@pytest.mark.parametrize("name", ["to_bfloat16", "to_clangs_bfloat16"])
def test_bfloat16_is_the_nearer_neighbour_or_the_even_one(driver, name):
    below = np.arange(0, 1 << 16, 5, dtype=np.uint32)
    below = below[np.isfinite((below << 16).view(np.float32))]
    for rest, up in {0: 0, 0x7FFF: 0, 0x8000: below % 2, 0x8001: 1}.items():
        found = driver.map(name, np.uint16, (below << 16 | rest).view(np.float32))
        np.testing.assert_array_equal(found, below + up)
    specials = np.array([0x7F800001, 0xFFFFFFFF, 0xFF800000], np.uint32).view(np.float32)
    assert list(driver.map(name, np.uint16, specials)) == [0x7FC0, 0x7FC0, 0xFF80]
    back = driver.map("from_bfloat16", np.uint32, below.astype(np.uint16))
    np.testing.assert_array_equal(back, below << 16)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_long_integers_divide_and_shift(calling_driver, dtype):
    a, b = integers(dtype, 9), integers(dtype, 10)[::-1]
    a, b = np.stack([a, b])[:, (b != 0) & ((a != np.iinfo(np.int64).min) | (b != -1))]
    remainder = np.fmod(a, b)
    expected = {"quotient": (a - remainder) // b, "remainder": remainder, "right": a >> (b & 63)}
    if dtype == "uint64":
        expected["left"] = a << (b & 63)
    for name, values in expected.items():
        np.testing.assert_array_equal(calling_driver.map(f"{dtype}_{name}", dtype, a, b), values)


def test_bits_are_counted(calling_driver):
    a = integers(np.uint64, 11)[::50]
    expected = [64 - (x | 1).bit_length() + 100 * x.bit_count() for x in a.tolist()]
    assert calling_driver.map("uint64_bits", np.int32, a).tolist() == expected
