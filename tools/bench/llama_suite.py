# SPDX-License-Identifier: MIT
"""Compare llama.cpp's speed on the NPU with that on its own CPU backend."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import command_line
import tables

_BUILD = Path(os.environ["NPU_BUILD"])
_CACHE = Path(os.environ["NPU_SETUP_CACHE"])
_ON_NPU = {"GGML_BACKEND_PATH": str(_BUILD / "lib/libggml-npu.so"), "NPU_STRICT": "1"}
_NATIVE = "libggml-cpu-native.so"
_GUEST_THREADS = 2


@dataclass(frozen=True)
class Run:
    rates: list[float]  # tokens a second, for the prompt if there was one and then for decoding
    peak_mib: float


def _bench(
    model: Path, threads: int, prompt: int, tokens: int, repetitions: int = 2
) -> list[str | Path]:
    options = f"-t {threads} -p {prompt} -n {tokens} -r {repetitions} -o json"
    return [_BUILD / "bin/llama-bench", "-m", model, *options.split()]


def _run(command: Sequence[str | Path], env: dict[str, str], expected: str) -> Run:
    """`expected` is in the log if the intended backend was loaded."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if expected == _NATIVE:
            # ggml also looks for a CPU backend in the current folder.
            (folder / _NATIVE).symlink_to(_CACHE / "llama-native/libggml-cpu.so")
        inherited = {key: value for key, value in os.environ.items() if key not in _ON_NPU}
        with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=inherited | env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=log,
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
        text = (folder / "log").read_text()
        if child.returncode != 0 or expected not in text:
            sys.exit(f"bench: llama-bench failed, or did not load {expected}:\n{text}")
        tests = json.loads((folder / "out").read_text())
    return Run([test["avg_ts"] for test in tests], usage.ru_maxrss / 1024)


def _row(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    ratios = tables.ratios(ours, theirs)
    return [tables.median(ours), tables.median(theirs), tables.with_spread(ratios)]


def _in_process(model: Path, threads: int, rounds: int) -> list[list[str]]:
    command = _bench(model, threads, 512, 128)
    on_sim = _ON_NPU | {"NPU_DEVICE": f"sim:threads={threads}"}
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(_run(command, on_sim, "NPU backend"))
        theirs.append(_run(command, {}, _NATIVE))
    measures = {
        "prompt, tokens/s": _row([run.rates[0] for run in ours], [run.rates[0] for run in theirs]),
        "decode, tokens/s": _row([run.rates[1] for run in ours], [run.rates[1] for run in theirs]),
        "peak memory, MiB": _row([run.peak_mib for run in ours], [run.peak_mib for run in theirs]),
    }
    return [[model.stem, str(threads), name, *cells] for name, cells in measures.items()]


def _in_guest(model: Path) -> list[str]:
    vm: list[str | Path] = [_BUILD / "bin/npu-vm", "--accel", "tcg"]
    vm += ["--npu", f"threads={_GUEST_THREADS}", "--"]
    ours = _run([*vm, *_bench(model, _GUEST_THREADS, 0, 32, 1)], _ON_NPU, "NPU backend")
    theirs = _run([*vm, *_bench(model, _GUEST_THREADS, 0, 4, 1)], {}, "CPU backend")
    npu, cpu = ours.rates[0], theirs.rates[0]
    return [model.stem, f"{npu:.2f}", f"{cpu:.2f}", f"{npu / cpu:.0f}"]


def main() -> None:
    arguments = command_line.parse("llama")
    usual = [_CACHE / f"smollm2-gguf/{kind}.gguf" for kind in ("Q8_0", "Q4_0")]
    models = [model.resolve() for model in arguments.models or usual]

    print(f"{tables.host()}.\n", flush=True)
    rows = [
        row
        for threads in arguments.threads
        for model in models
        for row in _in_process(model, threads, arguments.rounds)
    ]
    header = ["Model", "Threads", "Measure", "NPU", "CPU", "NPU / CPU"]
    print(tables.table(header, rows), flush=True)
    if not arguments.no_guest:
        header = ["Model", "NPU, tokens/s", "Guest's CPU, tokens/s", "NPU / guest's CPU"]
        print(f"\n{tables.table(header, [_in_guest(model) for model in models])}")


if __name__ == "__main__":
    main()
