# SPDX-License-Identifier: MIT
"""How far one stream of tensors is from another."""

import math
from dataclasses import dataclass

import numpy as np

from .._tensors import Array

# Beyond this, fp32's own rounding is all that is left.
MOST_DECIBELS = 150.0


@dataclass(frozen=True)
class Similarity:
    sqnr: float  # the signal's power over the error's, in dB; at most 150 either way
    cosine: float


class Error:
    """Sums over all that it is shown, but for places where the expected value is not finite."""

    def __init__(self) -> None:
        self._sums = np.zeros(3)

    def add(self, expected: Array, actual: Array) -> "Error":
        counts = np.isfinite(expected)
        signal = expected[counts].astype(np.float64)
        noise = (
            np.nan_to_num(actual[counts].astype(np.float64), nan=1e39, posinf=1e39, neginf=-1e39)
            - signal
        )
        self._sums += (np.sum(signal * signal), np.sum(noise * noise), np.sum(signal * noise))
        return self

    def similarity(self) -> Similarity:
        signal, noise, both = map(float, self._sums)
        if not noise:
            return Similarity(MOST_DECIBELS, 1.0)
        decibels = 10 * math.log10(signal / noise) if signal else -MOST_DECIBELS
        lengths = math.sqrt(signal * max(signal + 2 * both + noise, 0))
        cosine = (signal + both) / lengths if lengths else 0.0
        return Similarity(max(-MOST_DECIBELS, min(decibels, MOST_DECIBELS)), min(cosine, 1.0))
