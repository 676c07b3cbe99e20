# SPDX-License-Identifier: MIT
"""The in-process device against the fastest peer, and against the host's limit."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import tables

from . import peers, programs
from .programs import BenchError, Model, Program

_THREADS = (1, 2)


@dataclass
class Timings:
    """The time of each round, in milliseconds."""

    ours: list[float] = field(default_factory=list)
    by_peer: dict[str, list[float]] = field(default_factory=dict)

    def fastest(self) -> str:
        return min(self.by_peer, key=lambda name: statistics.median(self.by_peer[name]))


@dataclass(frozen=True)
class Result:
    program: Program
    by_threads: dict[int, Timings]
    host: dict[str, Any]  # its limits, just afterwards
    refusals: list[str]  # of peers that cannot run it


def measure(program: Program, rounds: int, round_ms: float) -> Result:
    path, able, refusals = program.model.path, [], []
    for peer in peers.reading(path):
        try:
            peer.time_model(path, 1, 0)
            able.append(peer)
        except BenchError as error:
            refusals.append(str(error))
    if not able:
        raise BenchError("; ".join(refusals) or "the peers read .tflite and .onnx files alone")

    by_threads = {threads: Timings() for threads in _THREADS}
    for _ in range(rounds):
        for threads, timings in by_threads.items():
            timings.ours.append(programs.time_program(program, threads))
            for peer in able:
                time = peer.time_model(path, threads, round_ms)
                timings.by_peer.setdefault(peer.name, []).append(time)
    return Result(program, by_threads, programs.probe("limit"), refusals)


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
        averaged: dict[str, list[list[float]]] = {"quantized": [], "float": []}
        for result in results:
            model, timings = result.program.model, result.by_threads[threads]
            theirs = timings.by_peer[timings.fastest()]
            ratios = tables.ratios(timings.ours, theirs)
            rate = result.program.macs * 1000 / statistics.median(timings.ours) / threads
            speed_up = tables.ratios(result.by_threads[1].ours, timings.ours)
            rows.append(
                [
                    *(model.name, str(threads)),
                    *(tables.median(timings.ours), tables.median(theirs)),
                    tables.with_spread(ratios),
                    f"{rate / limits[model]:.0%}" if limits.get(model) else "",
                    tables.with_spread(speed_up) if threads > 1 else "",
                    timings.fastest(),
                ]
            )
            if model in limits:
                averaged["quantized" if model in quantized else "float"].append(ratios)
        for kind, each in averaged.items():
            if len(each) > 1:
                means = [statistics.geometric_mean(one) for one in zip(*each, strict=True)]
                title = f"**Geometric mean of {len(each)} {kind}**"
                rows.append([title, str(threads), "", "", tables.with_spread(means)])
    header = ["Model", "Threads", "NPU, ms", "Peer, ms", "NPU / peer"]
    return (
        f"A core's limit with {results[0].host['instructions']} is {integers / 1e9:.0f} G integer "
        f"or {reals / 1e9:.0f} G float multiply-adds a second.\n"
        f"A store takes {distance} ns to reach the other core.\n\n"
        + tables.table([*header, "Share of the limit", "NPU's speed-up", "Fastest peer"], rows)
    )
