# SPDX-License-Identifier: MIT
"""The float functions of <math.h>, against glibc's. NPU_REPEAT tries more values."""

import ctypes
import os

import numpy as np
import pytest
from sdk_support import NPU, all_pairs, assert_same, attempt, floats, kernel, special_values

COUNT = 6000 * int(os.environ.get("NPU_REPEAT", "1"))
LIBM = ctypes.CDLL("libm.so.6")
SPECIAL = special_values(np.float32)
INLINE = ["erf", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "tanh"]
# The greatest error, in units in the last place.
BOUNDS = {
    **dict.fromkeys(["cbrt", "cos", "log", "sin"], 1),
    **dict.fromkeys(["atan", "cosh", "erf", "exp", "exp2", "expm1", "log1p", "log2"], 2),
    **dict.fromkeys(["acos", "asin", "log10", "sinh", "tan", "tanh"], 3),
}
BOUNDS_OF_PAIRS = {"atan2": 2, "hypot": 2, "pow": 1}


def glibc(name, *arguments, result=ctypes.c_double):
    """A function of double, whose own error is too small to count."""
    function = ctypes.CFUNCTYPE(result, *[ctypes.c_double] * len(arguments))((name, LIBM))
    return np.array(list(map(function, *(each.tolist() for each in arguments))))


def values(seed=0):
    random = np.random.default_rng(seed)
    parts = [SPECIAL, floats(np.float32, COUNT, seed)]
    parts += [random.uniform(-size, size, COUNT) for size in (1, 4, 160)]
    # Near 1, and near the zeros of the sine and the cosine.
    parts += [1 + random.normal(size=COUNT) / 100, np.arange(500) * np.pi / 2, [7.729179e28]]
    return np.concatenate(parts).astype(np.float32)


def pairs():
    random = np.random.default_rng(1)
    a, b = values(2), random.permutation(values(3))
    # These keep a power in range, and large exponents magnify the logarithm's error.
    exponents = random.uniform(-104, 89, len(a)) / np.log(abs(a))
    parts = [all_pairs(SPECIAL), (a, b), (abs(a), exponents), (a, np.rint(b))]
    return np.concatenate(parts, axis=1).astype(np.float32)


def assert_within(name, bound, found, exact, *inputs):
    rounded = exact.astype(np.float32)
    special = ~np.isfinite(rounded) | (exact == 0)
    assert_same(found[special], rounded[special], *(each[special] for each in inputs))
    unit = 2.0 ** np.maximum(np.frexp(exact)[1] - 24, -149)
    errors = np.where(special, 0, abs(found - exact) / unit)
    worst = errors.argmax()
    print(f"{name}f: {errors[worst]:.2f} ulp")
    assert errors[worst] <= bound, [each[worst] for each in (*inputs, found, exact)]


@pytest.mark.parametrize("name", BOUNDS)
def test_a_function_keeps_to_its_bound(driver, name):
    a = values()
    assert_within(name, BOUNDS[name], driver.map(f"{name}f", np.float32, a), glibc(name, a), a)


@pytest.mark.parametrize("name", BOUNDS_OF_PAIRS)
def test_a_function_of_two_values_keeps_to_its_bound(driver, name):
    a, b = pairs()
    found = driver.map(f"{name}f", np.float32, a, b)
    assert_within(name, BOUNDS_OF_PAIRS[name], found, glibc(name, a, b), a, b)


def test_vectorised_scalar_and_called_functions_agree(driver, calling_driver):
    a = values()[::7]
    for name in INLINE:
        vectorised = driver.map(f"{name}f", np.float32, a)
        assert_same(calling_driver.map(f"{name}f", np.float32, a), vectorised, a)
    assert_same(driver.map("called_expf", np.float32, a), driver.map("expf", np.float32, a), a)


def test_results_that_people_know_by_heart_are_exact(driver):
    whole = np.arange(1, 11, dtype=np.float32)
    for name, a, expected in [
        ("exp2f", whole, 2**whole),
        ("log2f", 2**whole, whole),
        ("log10f", 10.0 ** np.arange(1, 11), whole),
        ("cbrtf", whole**3, whole),
    ]:
        assert_same(driver.map(name, np.float32, a.astype(np.float32)), expected, a)
    a, b = all_pairs(np.arange(1, 200, dtype=np.float32))
    powers = glibc("pow", a, b)
    a, b, powers = (each[powers < 2**24] for each in (a, b, powers))
    assert_same(driver.map("powf", np.float32, a, b), powers, a, b)


@pytest.mark.parametrize("which", ["driver", "calling_driver"])
def test_the_exact_functions_are(request, which):
    driver = request.getfixturevalue(which)
    a = np.concatenate([values()[::5], SPECIAL, np.arange(-20, 20, dtype=np.float32) / 4])
    for name in ("ceil", "fabs", "floor", "nearbyint", "rint", "round", "sqrt", "trunc"):
        assert_same(driver.map(f"{name}f", np.float32, a), glibc(name, a).astype(np.float32), a)
    classes = np.isnan(a) + 2 * np.isinf(a) + 4 * np.isfinite(a)
    assert_same(driver.map("classify", np.uint8, a), classes, a)
    assert_same(driver.map("frexpf", np.float32, a), np.frexp(a)[0], a)
    assert_same(driver.map("frexpf_exponent", np.int32, a), np.frexp(a)[1], a)
    shifts = np.random.default_rng(0).integers(-400, 400, len(a))
    assert_same(driver.map("ldexpf", np.float32, a, shifts.astype(a.dtype)), np.ldexp(a, shifts), a)
    a = a[abs(a) < 2**31]
    for name in ("lrint", "lround"):
        assert_same(driver.map(f"{name}f", np.int32, a), glibc(name, a, result=ctypes.c_long), a)

    a, b = np.concatenate([all_pairs(SPECIAL), pairs()[:, ::20]], axis=1)
    assert_same(driver.map("fmodf", np.float32, a, b), np.fmod(a, b), a, b)
    assert_same(driver.map("copysignf", np.float32, a, b), np.copysign(a, b), a, b)
    a, b = all_pairs(SPECIAL)
    np.testing.assert_array_equal(driver.map("fminf", np.float32, a, b), np.fmin(a, b))
    np.testing.assert_array_equal(driver.map("fmaxf", np.float32, a, b), np.fmax(a, b))
    a, b = np.float32([[1 + 2**-23], [1 - 2**-23]])
    assert driver.map("fmaf", np.float32, a, b)[0] == -(2**-46)


def test_loops_over_the_common_functions_are_vectorised(tmp_path):
    names = [*INLINE, "ceil", "fabs", "floor", "rint", "round", "sqrt", "trunc"]
    calls = [
        *(f"{name}f(x[i])" for name in names),
        "powf(x[i], 2)",
        "powf(x[i], 3)",
        "fmaxf(x[i], 0)",
    ]
    loops = "\n".join(f"for (int i = 0; i < n; ++i) y[i] += {each};" for each in calls)
    (tmp_path / "k.c").write_text(kernel(loops, "#include <math.h>"))
    done = attempt(NPU, "cc", "k.c", "-Rpass=loop-vectorize")
    assert done.stderr.count("remark: vectorized loop") == len(calls), done.stderr


def test_a_function_of_double_that_is_missing_names_the_one_to_use(tmp_path):
    (tmp_path / "k.c").write_text(kernel("y[0] = exp(x[0]);", "#include <math.h>"))
    done = attempt(NPU, "cc", "k.c")
    assert (done.returncode, "k.c:4:" in done.stderr) == (1, True)
    assert "kernels have this in float only; use expf" in done.stderr
