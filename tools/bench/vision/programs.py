# SPDX-License-Identifier: MIT
"""Runs the build's programs on the in-process device."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class BenchError(Exception):
    """Something could not be measured."""


@dataclass(frozen=True)
class Model:
    name: str
    path: Path


@dataclass(frozen=True)
class Program:
    """A compiled model."""

    model: Model
    path: Path
    macs: int
    runs: int  # that fill a round


def folder(variable: str) -> Path:
    if variable not in os.environ:
        sys.exit(f"bench: {variable} is not set; run this through ./dev bench")
    return Path(os.environ[variable])


def corpus() -> Path:
    """The optional folder of more models. Without one, a path that says how to name it."""
    return Path(os.environ.get("NPU_CORPUS") or "$NPU_CORPUS")


def tool(name: str) -> Path:
    return folder("NPU_BUILD") / "bin" / name


def _output(command: Sequence[object], threads: int) -> str:
    settings = f"{os.environ.get('NPU_SIM', '')},threads={threads}"
    done = subprocess.run(
        [str(word) for word in command],
        env=os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": settings},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout


def probe(*words: object, threads: int = 1) -> Any:
    return json.loads(_output([tool("npu-bench-probe"), *words], threads))


def _bench(path: Path, runs: int, threads: int) -> Any:
    return json.loads(_output([tool("npu"), "bench", path, "--runs", runs, "--json"], threads))


def compile_model(model: Model, path: Path, round_ms: float, *options: str) -> Program:
    _output([tool("npu"), "compile", model.path, "-o", path, *options], 1)
    report = _bench(path, 2, 1)
    macs = report["counters"]["macs"] // report["counters"]["jobs"]
    return Program(model, path, macs, max(3, round(round_ms / report["min_ms"])))


def time_program(program: Program, threads: int) -> float:
    """The median of a round's runs, in milliseconds."""
    return float(_bench(program.path, program.runs * threads, threads)["median_ms"])
