# SPDX-License-Identifier: MIT
"""Compare kernels on the NPU's cores with the same C built for the host."""

import os
import subprocess
from pathlib import Path

import command_line
import tables

_KERNELS = {
    "leaky_relu": "Leaky ReLU, vectorised",
    "gelu": "GELU, vectorised",
    "scalar_leaky_relu": "Leaky ReLU, scalar",
    "scalar_hash": "A hash, scalar",
}
_ELEMENTS = {"1M": 1 << 20, "16M": 1 << 24}


def _rounds(name: str, elements: int, threads: int, rounds: int) -> list[tuple[float, ...]]:
    """The NPU's milliseconds for each round, and then the host's."""
    build = Path(os.environ["NPU_BUILD"])
    files = [build / f"tools/bench/elementwise.{kind}" for kind in ("elf", "so")]
    words = [build / "bin/npu-bench-kernel", f"sim:threads={threads}", *files, name, elements]
    printed = subprocess.check_output([*map(str, words), str(rounds)], text=True)
    return list(zip(*(map(float, line.split()) for line in printed.splitlines()), strict=True))


def report(threads: list[int], rounds: int) -> str:
    rows = []
    for name, title in _KERNELS.items():
        for size, elements in _ELEMENTS.items():
            times = [_rounds(name, elements, count, rounds) for count in threads]
            ratios = [tables.with_spread(tables.ratios(*each), ".1f") for each in times]
            rows.append([title, size, tables.median(times[0][1]), *ratios])
    columns = [f"NPU / host, {count} thread{'s' * (count > 1)}" for count in threads]
    return tables.table(["Kernel", "Floats", "Host, ms", *columns], rows)


if __name__ == "__main__":
    arguments = command_line.parse("kernels")
    print(f"{tables.host()}.\n\n{report(arguments.threads, arguments.rounds)}")
