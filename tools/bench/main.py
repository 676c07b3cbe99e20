# SPDX-License-Identifier: MIT
"""Compare the NPU's speed with LiteRT's, in process and in an emulated guest."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import tables
import timing
from timing import Timings, Trial

_THREADS = (1, 2)
_GUEST_ROUNDS = 3


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    quantized: bool = True


def _folder(variable: str) -> Path:
    if variable not in os.environ:
        sys.exit(f"bench: {variable} is not set; run this through ./dev bench")
    return Path(os.environ[variable])


def _standard_models() -> list[Model]:
    teflon, corpus = _folder("NPU_TEFLON"), _folder("NPU_CORPUS") / "tflite"
    return [
        Model("MobileNet V1 uint8", teflon / "mobilenet_v1_1.0_224_quant.tflite"),
        Model("MobileNet V2 uint8", corpus / "mobilenet_v2_1.0_224_quant.tflite"),
        Model("MobileNet V2 int8", corpus / "tf2_mobilenet_v2_1.0_224_ptq.tflite"),
        Model("SSDLite MobileDet", teflon / "ssdlite_mobiledet_coco_qat_postprocess.tflite"),
        Model("YOLOX", teflon / "yolox.tflite"),
        Model("MoveNet", corpus / "movenet_single_pose_lightning_ptq.tflite"),
        Model("DeepLab uint8", corpus / "deeplabv3_mnv2_dm05_pascal_quant.tflite"),
        Model("DeepLab float", corpus / "deeplabv3_257_float.tflite", quantized=False),
    ]


def _say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def _host() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f} at the start; "
        f"LiteRT {importlib.metadata.version('ai-edge-litert')}."
    )


def _measure_in_guest(programs: Path, models: Sequence[Model]) -> list[Timings]:
    """Only the first model runs on the guest's CPU too, which takes seconds for each inference."""
    npu, threads = str(programs / "npu"), _THREADS[0]
    trials = [
        Trial(npu, str(model.path), "/dev/accel/accel0", threads, _GUEST_ROUNDS, model is models[0])
        for model in models
    ]
    vm = [str(programs / "npu-vm"), "--accel", "tcg", "--npu", f"threads={threads}", "--"]
    plan = json.dumps([asdict(trial) for trial in trials])
    done = subprocess.run(
        [*vm, sys.executable, timing.__file__, plan],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode != 0:
        return [Timings(error=f"npu-vm exited with status {done.returncode}") for _ in models]
    return [Timings(**fields) for fields in json.loads(done.stdout)]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, metavar="MODEL", help=".tflite files, in place of the usual"
    )
    parser.add_argument("--rounds", type=int, default=5, help="in process (default: %(default)s)")
    parser.add_argument("--no-guest", action="store_true", help="measure in process only")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = _arguments()
    programs = _folder("NPU_BUILD") / "bin"
    models = [Model(path.stem, path.resolve(), quantized=False) for path in arguments.models]
    print(_host(), flush=True)

    results: dict[Model, tables.Result] = {}
    absent: list[str] = []
    failed: list[str] = []
    for model in models or _standard_models():
        if not model.path.is_file():
            absent.append(f"{model.name}: {model.path} is absent")
            continue
        _say(model.name)
        by_threads = {
            threads: timing.measure(
                Trial(str(programs / "npu"), str(model.path), "sim", threads, arguments.rounds)
            )
            for threads in _THREADS
        }
        if errors := [timings.error for timings in by_threads.values() if timings.error]:
            failed.append(f"{model.name}: {errors[0]}")
        else:
            results[model] = tables.Result(model.name, model.quantized, by_threads)
    if results:
        print(f"\n{tables.in_process(list(results.values()), _THREADS)}", flush=True)

    if results and not arguments.no_guest:
        _say("in the guest")
        for model, timings in zip(results, _measure_in_guest(programs, list(results)), strict=True):
            if timings.error:
                failed.append(f"{model.name}, in the guest: {timings.error}")
            else:
                results[model].in_guest = timings
        print(f"\n{tables.in_guest(list(results.values()), _THREADS[0])}")

    if absent or failed:
        print("\nNot measured:\n", *(f"- {reason}" for reason in absent + failed), sep="\n")
    return 1 if failed or not results else 0


if __name__ == "__main__":
    sys.exit(main())
