# SPDX-License-Identifier: MIT
"""Random Fourier transforms. Each ends in floats, since few operators take complex numbers."""

import numpy as np
from random_graph import MAX_ELEMENTS, require

PARTS = ["COMPLEX_ABS", "IMAG", "REAL"]


def of_spectrum(*parts):
    def add(g, x):
        require(x.rank >= 2 and g.is_exact(x) and np.abs(g.values[x.index]).max() < 1e6)
        lengths = [g.pick(1, 1, 2, 8), g.pick(2, 4, 16, 32, 128)]
        require(np.prod([*x.shape[:-2], *lengths]) <= MAX_ELEMENTS)
        z = g.apply("RFFT2D", [x, g.integers(lengths)], g.tensor(np.complex64), exact=False)
        return g.apply(g.pick(*parts), [z], g.like(x), exact=False)

    return add


SIGNALS = {
    "RFFT2D": (of_spectrum(*PARTS), "float32"),
    **{name: (of_spectrum(name), "float32") for name in PARTS},
}
