# SPDX-License-Identifier: MIT
"""Timings as Markdown tables."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from timing import Timings


@dataclass
class Result:
    name: str
    quantized: bool
    in_process: Mapping[int, Timings] = field(default_factory=dict)  # by threads
    in_guest: Timings | None = None


def _ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    """Round by round, so that a change in the host's speed cancels."""
    return [a / b for a, b in zip(numerators, denominators, strict=True)]


def _with_spread(ratios: Sequence[float], digits: int = 2) -> str:
    middle, low, high = statistics.median(ratios), min(ratios), max(ratios)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _ms(times: Sequence[float]) -> str:
    return f"{statistics.median(times):.2f}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def in_process(results: Sequence[Result], threads: Sequence[int]) -> str:
    rows = []
    for count in threads:
        medians = []
        for result in results:
            timings, single = result.in_process[count], result.in_process[threads[0]]
            ratios = _ratios(timings.ours, timings.litert)
            scaling = statistics.median(single.ours) / statistics.median(timings.ours)
            times = [_ms(timings.ours), _ms(timings.litert)]
            speed_up = "" if count == threads[0] else f"{scaling:.2f}"
            rows.append([result.name, str(count), *times, _with_spread(ratios), speed_up])
            if result.quantized:
                medians.append(statistics.median(ratios))
        if len(medians) > 1:
            title = f"**Geometric mean of {len(medians)} quantized**"
            rows.append(
                [title, str(count), "", "", f"{statistics.geometric_mean(medians):.2f}", ""]
            )
    header = ["Model", "Threads", "NPU, ms", "XNNPACK, ms", "NPU / XNNPACK", "NPU's speed-up"]
    return _table(header, rows)


def in_guest(results: Sequence[Result], threads: int) -> str:
    rows = []
    for result in results:
        if timings := result.in_guest:
            extra = statistics.median(timings.ours) - statistics.median(
                result.in_process[threads].ours
            )
            peer = ["", ""]
            if timings.litert:
                peer = [_ms(timings.litert), _with_spread(_ratios(timings.litert, timings.ours), 0)]
            rows.append([result.name, _ms(timings.ours), f"{extra:+.2f}", *peer])
    header = ["Model", "NPU, ms", "Over in process, ms", "Guest's CPU, ms", "Guest's CPU / NPU"]
    return _table(header, rows)


def delegate_overhead(results: Mapping[str, Timings]) -> str:
    rows = [
        [name, _ms(each.ours), _ms(each.litert), _with_spread(_ratios(each.litert, each.ours), 3)]
        for name, each in results.items()
    ]
    return _table(["Model", "`npu bench`, ms", "Delegate, ms", "Ratio"], rows)
