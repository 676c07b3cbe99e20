# SPDX-License-Identifier: MIT
"""Each node's part in a run, by the cycle model."""

from dataclasses import dataclass
from enum import IntEnum


class Engine(IntEnum):
    NONE = 0
    DMA = 1
    MAC = 2
    VECTOR = 3
    CORES = 4  # the kernel cores


@dataclass(frozen=True)
class BusySpan:
    """The modelled cycles, from the run's start, for which one command holds its engine."""

    start: int
    finish: int
    engine: Engine


@dataclass(frozen=True)
class LineProfile:
    """The modelled cycles that all cores together spent on a line of a kernel, waiting included."""

    file: str  # empty for code that has no line
    line: int
    cycles: int


@dataclass(frozen=True)
class NodeProfile:
    """Over all nodes, `cycles` to `bytes_written` add up to the counters of one run."""

    kind: str
    name: str
    bound: Engine  # the one that it keeps busy longest
    cycles: int  # its share of the run: a transfer that computing hides counts for nothing
    macs: int
    bytes_read: int
    bytes_written: int
    sram_bytes: int
    dma_cycles: int  # for which it keeps each engine busy, hidden or not
    mac_cycles: int
    vector_cycles: int
    spans: tuple[BusySpan, ...]
    core_cycles: int  # for which it keeps the kernel cores busy
    lines: tuple[LineProfile, ...]  # of its kernel, the hottest first
