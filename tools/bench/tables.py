# SPDX-License-Identifier: MIT
"""Timings as Markdown, for every suite."""

import os
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    """Round by round, so that a change in the host's speed cancels."""
    return [a / b for a, b in zip(numerators, denominators, strict=True)]


def with_spread(values: Sequence[float], form: str = ".2f") -> str:
    """The median, then the lowest and the highest."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def median(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Short rows are filled with empty cells."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(
        f"| {' | '.join([*line, *[''] * (len(header) - len(line))])} |" for line in lines
    )


def host() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f} at the start"
    )
