# SPDX-License-Identifier: MIT
"""Times one model on the NPU and on LiteRT, in alternation.

As a program, which is how the guest runs it, this takes a list of trials in JSON and prints a list
of their timings.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

_ROUND_MS = 400
_MOST_RUNS = 200


@dataclass(frozen=True)
class Trial:
    npu: str  # the program
    model: str
    device: str
    threads: int  # of LiteRT, and of an in-process device
    rounds: int
    with_litert: bool = True
    delegate: str = ""  # the library through which LiteRT is to use an in-process device


@dataclass
class Timings:
    """The median time of each round, in milliseconds."""

    ours: list[float] = field(default_factory=list)
    litert: list[float] = field(default_factory=list)
    error: str = ""  # why the NPU did not run the model


class _NpuError(Exception):
    pass


def _runs_per_round(milliseconds: float) -> int:
    return max(1, min(_MOST_RUNS, round(_ROUND_MS / milliseconds)))


def _time_npu(trial: Trial, runs: int) -> float:
    command = [trial.npu, "bench", trial.model, "--device", trial.device, "--runs", str(runs)]
    done = subprocess.run(
        [*command, "--json"],
        env=os.environ | {"NPU_SIM": f"threads={trial.threads}"},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise _NpuError(done.stderr.strip() or f"exit status {done.returncode}")
    return float(json.loads(done.stdout)["median_ms"])


def _time_litert(trial: Trial) -> float:
    """A run is what it is for `npu bench`: write a fresh input, compute, read the outputs.

    The interpreter does not outlive the call, because its threads spin while they wait.
    """
    options = {"device": f"sim:threads={trial.threads}", "strict": 1}
    delegates = [load_delegate(trial.delegate, options)] if trial.delegate else []
    interpreter = Interpreter(
        trial.model, num_threads=trial.threads, experimental_delegates=delegates
    )
    interpreter.allocate_tensors()
    random = np.random.default_rng(0)
    inputs = [
        {
            tensor["index"]: (
                random.uniform(-1, 1, tensor["shape"])
                if np.issubdtype(tensor["dtype"], np.floating)
                else random.integers(0, 256, tensor["shape"])
            ).astype(tensor["dtype"])
            for tensor in interpreter.get_input_details()
        }
        for _ in range(2)
    ]
    outputs = [tensor["index"] for tensor in interpreter.get_output_details()]

    def run(number: int) -> float:
        start = time.perf_counter()
        for index, values in inputs[number % len(inputs)].items():
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)
        return (time.perf_counter() - start) * 1000

    return statistics.median(run(number) for number in range(_runs_per_round(run(-1))))


def measure(trial: Trial) -> Timings:
    timings = Timings()
    try:
        runs = _runs_per_round(_time_npu(trial, 3))
        for _ in range(trial.rounds):
            timings.ours.append(_time_npu(trial, runs))
            if trial.with_litert:
                timings.litert.append(_time_litert(trial))
    except _NpuError as error:
        return Timings(error=str(error))
    return timings


if __name__ == "__main__":
    trials = [Trial(**fields) for fields in json.loads(sys.argv[1])]
    print(json.dumps([asdict(measure(trial)) for trial in trials]))
