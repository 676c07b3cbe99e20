# SPDX-License-Identifier: MIT
"""NumPy's results for Einstein's sums, rotary positions and sampling."""

import numpy as np

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


@case
def categorical(random):
    logits = np.log(np.array([[1, 2, 1, 4], [4, 2, 1, 1]], "f"))
    logits[1, 2] = -np.inf
    draws = np.array([[0, 0.2, 0.4, 0.6], [0.5, 0.6, 0.86, 0.99]], "f")
    return [logits, draws], {}, np.array([[0, 1, 2, 3], [0, 1, 3, 3]])


@case
def einsum(random):
    operands = [random.standard_normal(shape, "f") for shape in [(2, 3, 4), (4, 5, 4), (1, 5)]]
    equation = "...ij,jkj,ik->k..."
    return operands, {"equation": equation}, np.einsum(equation, *operands)


@case
def rotary(random):
    x, angles = random.standard_normal((2, 3, 7), "f"), random.standard_normal((3, 2), "f")
    turned = (x[..., 0:4:2] + 1j * x[..., 1:4:2]) * np.exp(1j * angles)
    expected = x.copy()
    expected[..., 0:4:2], expected[..., 1:4:2] = turned.real, turned.imag
    return [x, np.cos(angles), np.sin(angles)], {"interleaved": 1}, expected
