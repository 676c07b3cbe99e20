# SPDX-License-Identifier: MIT
"""Compare whisper.cpp's time on the NPU with that on its own CPU backend."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import command_line
import tables

_BUILD = Path(os.environ["NPU_BUILD"])
_CACHE = Path(os.environ["NPU_SETUP_CACHE"])
_SOURCE = _CACHE / "whisper-source"
_NATIVE = "libggml-cpu-native.so"
_SEARCHES = {"5 beams": 5, "greedy": 1}


@dataclass(frozen=True)
class Run:
    text: str
    milliseconds: dict[str, float]


def _run(command: list[str | Path], folder: Path, env: dict[str, str], expected: str) -> Run:
    """`expected` is in the log if the intended backend was used."""
    inherited = {key: value for key, value in os.environ.items() if key != "GGML_BACKEND_PATH"}
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=inherited | env, capture_output=True, text=True, check=False
    )
    whole = 1000 * (time.perf_counter() - start)
    if done.returncode != 0 or expected not in done.stderr:
        sys.exit(f"bench: whisper-cli failed, or did not say '{expected}':\n{done.stderr}")
    stages = {name: float(ms) for name, ms in re.findall(r"(\w+) time = +([\d.]+)", done.stderr)}
    decoder = stages["decode"] + stages["batchd"] + stages["prompt"]
    return Run(done.stdout, {"whole": whole, "encoder": stages["encode"], "decoder": decoder})


def _row(model: Path, threads: int, search: str, rounds: int, folder: Path) -> list[str]:
    command: list[str | Path] = [_CACHE / "whisper/whisper-cli", "-m", model]
    command += ["-f", _SOURCE / "samples/jfk.wav", "--no-timestamps"]
    command += ["-t", str(threads), "--beam-size", str(_SEARCHES[search])]
    on_npu = {
        "GGML_BACKEND_PATH": str(folder / "backend.so"),
        "NPU_DEVICE": f"sim:threads={threads}",
        "NPU_STRICT": "1",
    }
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(_run(command, folder, on_npu, "npu-stack on sim ran"))
        theirs.append(_run(command, folder, {}, _NATIVE))
    cells = [model.stem, str(threads), search]
    for stage in ("whole", "encoder", "decoder"):
        npu, cpu = ([run.milliseconds[stage] for run in runs] for runs in (ours, theirs))
        if stage == "whole":
            cells += [tables.median(npu), tables.median(cpu)]
        cells.append(tables.with_spread(tables.ratios(npu, cpu)))
    return [*cells, "yes" if ours[0].text == theirs[0].text else "no"]


def main() -> None:
    arguments = command_line.parse("whisper")
    usual = [_CACHE / f"whisper-ggml/{kind}.bin" for kind in ("F16", "Q8_0")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = [_BUILD / "bin/npu-ggml-backend", _SOURCE]
        subprocess.run([*build, "-o", folder / "backend.so"], stdout=subprocess.DEVNULL, check=True)
        # ggml also looks for a CPU backend in the current folder.
        (folder / _NATIVE).symlink_to(_CACHE / "whisper-native/libggml-cpu.so")
        print(f"{tables.host()}.\n", flush=True)
        rows = [
            _row(model.resolve(), threads, search, arguments.rounds, folder)
            for model in arguments.models or usual
            for threads in arguments.threads
            for search in _SEARCHES
        ]
    header = ["Model", "Threads", "Search", "NPU, ms", "CPU, ms", "NPU / CPU"]
    print(tables.table([*header, "Encoder alone", "Decoder alone", "Same text"], rows))


if __name__ == "__main__":
    main()
