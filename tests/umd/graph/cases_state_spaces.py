# SPDX-License-Identifier: MIT
"""NumPy's results for state-space layers and mixtures of experts, as in composite_cases.py."""

import numpy as np
from composite_cases import case, normal


@case
def linear_recurrence(random):
    query, key, decay, a, b = (each / 2 for each in normal(random, *[(2, 5, 3, 4)] * 5))
    value, first = normal(random, (2, 5, 3, 6), (2, 3, 6, 4))
    state, outputs = first.astype("d"), []
    for t in range(5):
        state = (
            state * decay[:, t, :, None]
            + np.einsum("bhv,bhk->bhvk", value[:, t], key[:, t])
            + np.einsum("bhvj,bhj,bhk->bhvk", state, a[:, t], b[:, t])
        )
        outputs.append(np.einsum("bhvk,bhk->bhv", state, query[:, t]))
    return [query, key, value, decay, first, a, b], {}, (np.stack(outputs, 1), state)


@case
def routed_matmul(random):
    # A matrix goes in two pieces, of which the second is padded.
    x, weights = normal(random, (20, 2, 500), (3, 301, 500))
    choices = random.integers(-1, 3, (20, 2))
    expected = np.einsum("tuk,tunk->tun", x, weights[choices]) * (choices >= 0)[..., None]
    return [x, weights, choices], {}, expected


@case
def selective_scan(random):
    x, b, c, first = normal(random, (2, 5, 4, 3), (2, 5, 2, 6), (2, 5, 2, 6), (2, 4, 3, 6))
    steps, rates = random.random((2, 5, 4), "f"), -random.random((4, 6), "f")
    state, outputs = first.astype("d"), []
    for t in range(5):
        gain = np.einsum("bh,bhp,bhn->bhpn", steps[:, t], x[:, t], b[:, t].repeat(2, 1))
        state = state * np.exp(steps[:, t, :, None] * rates)[:, :, None] + gain
        outputs.append(np.einsum("bhpn,bhn->bhp", state, c[:, t].repeat(2, 1)))
    return [x, steps, rates, b, c, first], {}, (np.stack(outputs, 1), state)
