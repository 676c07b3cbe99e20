# SPDX-License-Identifier: MIT
"""Measures how the compiler's time and memory grow at ten times the layers or the weights."""

import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import npu_stack as npu

ROUNDS = 3


def layer(graph: npu.Graph, kind: str, x: int, weights: list[int], shape: list[int]) -> int:
    y = graph.add_tensor(shape)
    values = np.random.default_rng(y).random(weights, np.float32)
    graph.add_node(kind, [x, graph.add_constant(values)], [y])
    return y


def finish(graph: npu.Graph, x: int, shape: list[int]) -> None:
    graph.add_node("neg", [x], [graph.add_tensor(shape, role=npu.Role.OUTPUT)])


def stack(graph: npu.Graph, layers: int, width: int) -> None:
    x = graph.add_tensor([1, width], role=npu.Role.INPUT)
    for _ in range(layers):
        x = layer(graph, "fully_connected", x, [width, width], [1, width])
    finish(graph, x, [1, width])


def branches(graph: npu.Graph, count: int) -> None:
    x = graph.add_tensor([1, 16], role=npu.Role.INPUT)
    parts = [layer(graph, "fully_connected", x, [16, 16], [1, 16]) for _ in range(count)]
    graph.add_node(
        "concat", parts, [graph.add_tensor([count, 16], role=npu.Role.OUTPUT)], {"axis": 0}
    )


def bottlenecks(graph: npu.Graph, count: int) -> None:
    narrow, wide = [1, 128, 128, 8], [1, 128, 128, 96]
    x = graph.add_tensor(narrow, role=npu.Role.INPUT)
    for _ in range(count):
        x = layer(graph, "conv_2d", x, [96, 1, 1, 8], wide)
        x = layer(graph, "conv_2d", x, [8, 1, 1, 96], narrow)
    finish(graph, x, narrow)


FAMILIES: dict[str, Callable[[npu.Graph, int], None]] = {
    "2,000 small layers": lambda graph, times: stack(graph, 2000 * times, 16),
    "2,000 branches, live at once": lambda graph, times: branches(graph, 2000 * times),
    "200 layers that run in stripes": lambda graph, times: bottlenecks(graph, 100 * times),
    "16 MB of weights in 10 layers": lambda graph, times: stack(graph, 10, round(632 * times**0.5)),
}


def mebibytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def measure(name: str, times: int) -> tuple[float, float]:
    """The milliseconds of one compilation, and the memory that it adds at its peak."""
    graph = npu.Graph()
    FAMILIES[name](graph, times)
    before = mebibytes("VmRSS")
    start = time.process_time()
    graph.compile()
    return 1e3 * (time.process_time() - start), mebibytes("VmHWM") - before


def main() -> None:
    print("| Graph | ms | At ten times | Growth | MiB | At ten times | Growth |")
    print("| --- |" + " ---: |" * 6)
    # Each compilation has a process of its own, since a peak never falls.
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        for name in FAMILIES:
            rounds = [[pool.apply(measure, (name, n)) for n in (1, 10)] for _ in range(ROUNDS)]
            figures = np.median(rounds, axis=0).T
            cells = [f"{one:.1f} | {ten:.1f} | {ten / one:.1f}" for one, ten in figures]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
