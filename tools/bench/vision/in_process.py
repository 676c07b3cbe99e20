# SPDX-License-Identifier: MIT
"""The in-process device against XNNPACK, and against the host's limit."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import tables

from . import litert, programs
from .programs import Model, Program

_THREADS = (1, 2)


@dataclass
class Timings:
    """The time of each round, in milliseconds."""

    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    program: Program
    by_threads: dict[int, Timings]
    host: dict[str, Any]  # its limits, just afterwards


def measure(program: Program, rounds: int, round_ms: float) -> Result:
    by_threads = {threads: Timings() for threads in _THREADS}
    for _ in range(rounds):
        for threads, timings in by_threads.items():
            timings.ours.append(programs.time_program(program, threads))
            timings.theirs.append(litert.time_model(str(program.model.path), threads, round_ms))
    return Result(program, by_threads, programs.probe("limit"))


def report(
    results: Sequence[Result], quantized: Collection[Model], floats: Collection[Model]
) -> str:
    """A model that is in neither collection has no share of a limit."""
    integers = max(result.host["integers"] for result in results)
    reals = max(result.host["floats"] for result in results)
    limits = dict.fromkeys(quantized, integers) | dict.fromkeys(floats, reals)
    distance = tables.with_spread([result.host["distance"] for result in results], ".0f")
    rows = []
    for threads in _THREADS:
        averaged = []
        for result in results:
            model, timings = result.program.model, result.by_threads[threads]
            ratios = tables.ratios(timings.ours, timings.theirs)
            rate = result.program.macs * 1000 / statistics.median(timings.ours) / threads
            speed_up = tables.ratios(result.by_threads[1].ours, timings.ours)
            rows.append(
                [
                    *(model.name, str(threads)),
                    *(tables.median(timings.ours), tables.median(timings.theirs)),
                    tables.with_spread(ratios),
                    f"{rate / limits[model]:.0%}" if limits.get(model) else "",
                    tables.with_spread(speed_up) if threads > 1 else "",
                ]
            )
            if model in quantized:
                averaged.append(ratios)
        if len(averaged) > 1:
            means = [statistics.geometric_mean(one) for one in zip(*averaged, strict=True)]
            title = f"**Geometric mean of {len(averaged)} quantized**"
            rows.append([title, str(threads), "", "", tables.with_spread(means)])
    header = ["Model", "Threads", "NPU, ms", "XNNPACK, ms", "NPU / XNNPACK"]
    return (
        f"A core's limit with {results[0].host['instructions']} is {integers / 1e9:.0f} G integer "
        f"or {reals / 1e9:.0f} G float multiply-adds a second.\n"
        f"A store takes {distance} ns to reach the other core.\n\n"
        + tables.table([*header, "Share of the limit", "NPU's speed-up"], rows)
    )
