# SPDX-License-Identifier: MIT
"""Where nodes run."""

from dataclasses import dataclass
from enum import IntEnum


class Location(IntEnum):
    UNSUPPORTED = 0
    DEVICE = 1
    HOST = 2  # detection post-processing, in an older stored program


@dataclass(frozen=True)
class Footprint:
    """What a compiled node costs, as `npu_footprint` has it."""

    sram_bytes: int
    streamed_bytes: int
    scratch_bytes: int
    model_weight_bytes: int
    stored_weight_bytes: int
    weight_error: float


@dataclass(frozen=True)
class Placement:
    location: Location
    kind: str
    name: str
    reason: str  # why not on the device
    footprint: Footprint  # zeros for a graph's node
