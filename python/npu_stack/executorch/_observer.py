# SPDX-License-Identifier: MIT
"""The observer of activations, which leaves one float if a single scale would destroy a part."""

import math
from collections.abc import Sequence

import torch
from torchao.quantization.pt2e import MinMaxObserver

# Each part of a concatenation keeps at least 32 of the 256 steps.
_LEAST_SHARE = 1 / 8


class RangeObserver(MinMaxObserver):  # type: ignore[misc]
    """`convert_pt2e()` quantizes where the observer's type is int8, and drops one that is float."""

    # For each concatenation that the values come from, an observer of each of its parts.
    joins: Sequence[Sequence["RangeObserver"]] = ()
    # How much of the range the narrowest of those parts takes.
    share = 1.0

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.share = min(map(_narrowest_share, self.joins), default=1.0)
        self._choose_type()
        super().forward(x)
        return x

    def _choose_type(self) -> None:
        self.dtype = torch.int8 if self.share >= _LEAST_SHARE else torch.float32

    def bounds(self) -> tuple[float, float]:
        """They include 0, as a quantized range does."""
        return min(float(self.min_val), 0), max(float(self.max_val), 0)


class PartObserver(RangeObserver):
    """Measures one part of a concatenation, and never quantizes it."""

    def __init__(self, **_: object) -> None:
        super().__init__()
        self._choose_type()

    def _choose_type(self) -> None:
        self.dtype = torch.float32


def _narrowest_share(parts: Sequence[RangeObserver]) -> float:
    lows, highs = zip(*(part.bounds() for part in parts), strict=True)
    whole = max(highs) - min(lows)
    if not math.isfinite(whole):
        return 0.0
    # A part of zeros alone is exact in any scale.
    spans = [
        (high - low) * part.share
        for part, low, high in zip(parts, lows, highs, strict=True)
        if low < high
    ]
    return min(spans) / whole if spans else 1.0
