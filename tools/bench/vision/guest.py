# SPDX-License-Identifier: MIT
"""The device through the driver, in a guest under TCG, in turns with the in-process one."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import tables

from . import litert, programs
from .programs import BenchError, Program

_EMPTY_RUNS = 500
_KEPT_COMMANDS = 20


class _Guest:
    """A shell in a guest, which does nothing between commands."""

    def __init__(self, vm: subprocess.Popen[str]) -> None:
        assert vm.stdin and vm.stdout
        self._pid, self._commands, self._answers = vm.pid, vm.stdin, vm.stdout

    def median_ms(self, *words: object) -> float:
        """Runs a command that prints a line of JSON."""
        command = shlex.join(map(str, words))
        with contextlib.suppress(BrokenPipeError):
            print(f"{command} </dev/null || echo", file=self._commands, flush=True)
        if not (answer := self._answers.readline().strip()):
            raise BenchError(f"{command} failed in the guest")
        return float(json.loads(answer)["median_ms"])

    def probe(self, *words: object) -> float:
        return self.median_ms(programs.tool("npu-bench-probe"), *words)

    def device_seconds(self) -> float:
        """The CPU time of the device's threads, which are in npu-vm's QEMU."""
        threads = [
            thread
            for children in Path(f"/proc/{self._pid}/task").glob("*/children")
            for child in children.read_text().split()
            for thread in Path(f"/proc/{child}/task").iterdir()
            if (thread / "comm").read_text().strip() in ("npu-device", "npu-worker")
        ]
        if not threads:
            raise BenchError("the device's threads are not in /proc")
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


@contextlib.contextmanager
def _boot(*shown: Path, options: Sequence[str] = ()) -> Iterator[_Guest]:
    settings = f"{os.environ.get('NPU_SIM', '')},threads=1".lstrip(",")
    command = [str(programs.tool("npu-vm")), "--accel", "tcg", "--npu", settings, *options]
    command += [*(f"--ro={path}" for path in shown), "--", "sh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as vm:
        yield _Guest(vm)
    if vm.returncode != 0:
        raise BenchError(f"npu-vm exited with status {vm.returncode}")


def _overhead(guest: _Guest, program: Program, rounds: int) -> list[str]:
    inside, outside = [], []
    for _ in range(rounds):
        inside.append(_whole_run(guest, program))
        outside.append(programs.time_program(program, 1))
    extra = [a - b for a, b in zip(inside, outside, strict=True)]
    return [
        program.model.name,
        *(tables.median(outside), tables.median(inside)),
        tables.with_spread(extra, "+.2f"),
    ]


def _whole_run(guest: _Guest, program: Program) -> float:
    """With the copying of inputs and outputs, which the emulated CPU does."""
    bench = shlex.join(
        map(str, [programs.tool("npu"), "bench", program.path, "--runs", program.runs, "--json"])
    )
    return guest.median_ms("sh", "-c", f"{bench} | tr -d '\\n'; echo")


def _over_vfio_user(
    built_in: _Guest, shown: Sequence[Path], program: Program, rounds: int
) -> list[list[str]]:
    if not (programs.folder("NPU_SETUP_CACHE") / "stock-qemu-x86_64").exists():
        return [["Over vfio-user", "not measured; `npu-vm --qemu stock -- true` fetches its QEMU"]]
    with _boot(*shown, options=("--qemu", "stock")) as served:
        whole = [_whole_run(served, program) / _whole_run(built_in, program) for _ in range(rounds)]
        empty = [
            served.probe("empty", _EMPTY_RUNS) / built_in.probe("empty", _EMPTY_RUNS)
            for _ in range(rounds)
        ]
    return [
        [f"{program.model.name} over vfio-user / built in", tables.with_spread(whole, ".2f")],
        ["An empty job over vfio-user / built in", tables.with_spread(empty, ".2f")],
    ]


def _in_a_kept_guest() -> list[str]:
    vm, name = programs.tool("npu-vm"), f"bench-{os.getpid()}"
    subprocess.run([vm, "--start", name, "--accel", "tcg", "--timeout", "600"], check=True)
    seconds = []
    try:
        for _ in range(_KEPT_COMMANDS):
            start = time.perf_counter()
            subprocess.run([vm, "--in", name, "--", "true"], stdin=subprocess.DEVNULL, check=True)
            seconds.append(time.perf_counter() - start)
    finally:
        subprocess.run([vm, "--stop", name], check=True)
    return ["`npu-vm --in NAME -- true`, s", tables.with_spread(seconds, ".2f")]


def report(compiled: Sequence[Program], rounds: int) -> tuple[str, list[list[str]]]:
    """A table of the programs, and rows of single figures."""
    shown = (programs.folder("NPU_BUILD"), Path(litert.__file__), compiled[0].model.path)
    with _boot(*shown) as guest:
        rows = [_overhead(guest, program, rounds) for program in compiled]
        empty = [1000 * guest.probe("empty", _EMPTY_RUNS) for _ in range(rounds)]

        before = guest.device_seconds()
        time.sleep(1)
        idle = guest.device_seconds() - before

        figures = [
            ["An empty job's round trip in the guest, µs", tables.with_spread(empty, ".0f")],
            ["An idle device's share of a core, in QEMU", f"{idle:.2%}"],
            *_over_vfio_user(guest, shown, compiled[0], rounds),
            _in_a_kept_guest(),
        ]

        # One inference on the guest's CPU takes seconds.
        if (first := compiled[0]).model.path.suffix == ".tflite":
            on_cpu = guest.median_ms(sys.executable, litert.__file__, first.model.path)
            gain = on_cpu / _whole_run(guest, first)
            figures += [
                [f"{first.model.name} with XNNPACK on the guest's CPU, ms", f"{on_cpu:.0f}"],
                ["The same over the NPU's whole run there", f"{gain:.0f}"],
            ]
    header = ["Model", "In process, ms", "In the guest, ms", "Difference, ms"]
    return tables.table(header, rows), figures
