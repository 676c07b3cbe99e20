# SPDX-License-Identifier: MIT
"""How the time changes with the size of the work, and with the load on the host."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import tables

from . import programs
from .programs import BenchError, Model, Program

# 708 squared is 9.99 times 224 squared.
_LARGER = {"10 times the batch": "10x224x224x3", "10 times the area": "1x708x708x3"}
# The reshaping after this has the size of one small picture built in.
_LAST_FEATURES = "MobilenetV1/MobilenetV1/Conv2d_13_pointwise/Relu6"


def larger_inputs(mobilenet_v1: Model, work: Path, rounds: int, round_ms: float) -> str:
    def compile_for(shape: str) -> Program:
        options = ("--input-shape", shape, "--output-tensor", _LAST_FEATURES)
        return programs.compile_model(mobilenet_v1, work / f"{shape}.npu", round_ms, *options)

    rows = []
    program = compile_for("1x224x224x3")
    for title, shape in _LARGER.items():
        larger = compile_for(shape)
        cells = []
        for threads in (1, 2):
            ratios = [
                (programs.time_program(larger, threads) / larger.macs)
                / (programs.time_program(program, threads) / program.macs)
                for _ in range(rounds)
            ]
            cells.append(tables.with_spread(ratios))
        rows.append([title, *cells])
    title = "Time per MAC over that for one picture of 224 by 224"
    return tables.table([title, "1 thread", "2 threads"], rows)


@contextlib.contextmanager
def _two_cores_with_one_busy() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        raise BenchError("it takes two CPUs")
    cores = sorted(allowed)[:2]
    # It ends by itself if this process is killed.
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(1_000_000))"
    with subprocess.Popen([sys.executable, "-c", spin]) as busy:
        try:
            os.sched_setaffinity(busy.pid, cores[1:])
            os.sched_setaffinity(0, cores)
            yield
        finally:
            busy.kill()
            os.sched_setaffinity(0, allowed)


def busy_host(program: Program, rounds: int) -> list[str]:
    with _two_cores_with_one_busy():
        ratios = [
            programs.time_program(program, 2) / programs.time_program(program, 1)
            for _ in range(rounds)
        ]
    title = f"{program.model.name} with one of two cores busy: 2 threads' time over 1 thread's"
    return [title, tables.with_spread(ratios)]


def idle() -> list[str]:
    share = programs.probe("idle", threads=2)["share"]
    return ["An idle device's share of a core, in process", f"{share:.2%}"]
