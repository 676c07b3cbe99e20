# SPDX-License-Identifier: MIT
"""NumPy's results for elementary functions, bits, scans and scatters, as in composite_cases.py."""

import numpy as np
from composite_cases import CASES, case, normal

# Each kind's counterpart, and the bounds of its arguments.
FUNCTIONS = {
    "acos": (np.arccos, -1, 1),
    "acosh": (np.arccosh, 1, 50),
    "asin": (np.arcsin, -1, 1),
    "asinh": (np.arcsinh, -50, 50),
    "atan": (np.arctan, -5, 5),
    "atanh": (np.arctanh, -1, 1),
    "cosh": (np.cosh, -4, 4),
    "expm1": (np.expm1, -4, 4),
    "log1p": (np.log1p, -1, 50),
    "sinh": (np.sinh, -4, 4),
    "softplus": (lambda x: np.logaddexp(0, x), -9, 9),
    "tan": (np.tan, -1.5, 1.5),
}
BITWISE = {
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}


def of_reals(function, low, high):
    def make(random):
        x = random.uniform(low, high, (3, 11)).astype("f")
        return [x], {}, function(x.astype("d"))

    return make


def of_bits(function):
    def make(random):
        a, b = random.integers(-(2**15), 2**15, (5, 1), "h"), np.arange(-2, 19, dtype="h")
        return [a, b], {}, function(a, b)

    return make


CASES.update({kind: of_reals(*entry) for kind, entry in FUNCTIONS.items()})
CASES.update({kind: of_bits(function) for kind, function in BITWISE.items()})


@case
def atan2(random):
    y, x = normal(random, (7, 1), 9)
    return [y, x], {}, np.arctan2(y, x)


@case
def bit_cast(random):
    (x,) = normal(random, (3, 50))
    return [x], {}, x.view(np.int32)


@case
def bitwise_not(random):
    x = random.integers(0, 2**32, 9, np.uint32)
    return [x], {}, ~x


@case
def cumulative_log_sum_exp(random):
    (x,) = normal(random, (11, 3))
    return [x * 90], {"axis": 0}, np.logaddexp.accumulate(x * 90, 0, "d")


@case
def cumulative_product(random):
    (x,) = normal(random, (11, 3))
    return [x], {"axis": 0, "reverse": 1}, x[::-1].cumprod(0, "d")[::-1]


@case
def determinant(random):
    (x,) = normal(random, (2, 3, 6, 6))
    x[0, 0, :, 0], x[0, 1, 0, 0] = 0, 0
    return [x], {}, np.linalg.det(x.astype("d"))


@case
def integer_matmul(random):
    a, b = (random.integers(-(2**62), 2**62, shape) for shape in [(2, 1, 40, 101), (3, 101, 30)])
    return [a, b], {}, a @ b


@case
def integer_pow(random):
    a, b = random.integers(-9, 10, (5, 1), "i"), random.integers(0, 40, 7, "i")
    return [a, b], {}, a**b


@case
def one_hot(random):
    indices = random.integers(-1, 6, (2, 7))
    return [indices], {"depth": 5, "axis": 1}, indices[:, None] == np.arange(5)[:, None]


@case
def scatter_elements(random):
    table, updates = normal(random, (4, 5), (9, 4))
    indices, expected = random.integers(0, 4, (7, 3)), table.copy()
    np.maximum.at(expected, (indices, np.arange(3)), updates[:7, :3])
    return [table, indices, updates], {"axis": 0, "reduction": "max"}, expected


@case
def scatter_slices(random):
    table, updates = normal(random, (2, 4, 3), (2, 3, 2, 3))
    indices, expected = random.integers(0, 4, (3, 2)), table.copy()
    np.add.at(expected, (slice(None), indices), updates)
    return [table, indices, updates], {"axis": 1, "reduction": "add"}, expected


@case
def scatter_tuples(random):
    table, updates = normal(random, (2, 3, 4), (9, 4))
    tuples, expected = random.integers(0, [2, 3], (9, 2)), table.copy()
    np.multiply.at(expected, tuple(tuples.T), updates)
    return [table, tuples, updates], {"reduction": "mul"}, expected
