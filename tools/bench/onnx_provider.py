# SPDX-License-Identifier: MIT
"""Compare ONNX Runtime's time with the provider and with its own CPU kernels, on one thread."""

import os
import statistics
import time
from pathlib import Path
from typing import Any

import command_line
import numpy as np
import onnxruntime
from vision import programs

import npu_stack

_ROUND_SECONDS = 0.05
_TOKENS = 128


def _feed(session: Any) -> dict[str, Any]:
    """Free dimensions are a batch of 1, and a text's length."""
    feed = {}
    for each in session.get_inputs():
        free = [1, *[_TOKENS] * len(each.shape)]
        shape = [n if isinstance(n, int) else free[d] for d, n in enumerate(each.shape)]
        pixels = np.random.default_rng(0).random(shape, np.float32)
        feed[each.name] = np.ones(shape, np.int64) if each.type == "tensor(int64)" else pixels
    return feed


def _milliseconds(session: Any, feed: dict[str, Any], seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def _row(path: Path, rounds: int) -> str:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    cpu = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = _feed(cpu)
    name = path.resolve().parent.name.split("-")[0] if path.stem == "model" else path.stem
    try:
        cpu.run(None, feed)
    except Exception:
        return f"| {name} | | refuses made-up inputs | | |"
    start = time.perf_counter()
    entry = npu_stack.onnxruntime.provider(device="sim:threads=1", strict=True)
    npu = onnxruntime.InferenceSession(path, options, providers=[entry])
    npu.run(None, feed)
    first = 1000 * (time.perf_counter() - start)
    times = [
        [_milliseconds(session, feed, _ROUND_SECONDS) for session in (npu, cpu)]
        for _ in range(rounds)
    ]
    ours, theirs = np.median(times, axis=0)
    ratio = statistics.median(a / b for a, b in times)
    return f"| {name} | {ours:.2f} | {theirs:.2f} | {ratio:.2f} | {first:.0f} |"


def main() -> None:
    cache = Path(os.environ["NPU_SETUP_CACHE"])
    usual = [
        *sorted(programs.corpus().glob("onnx/*.onnx")),
        cache / "minilm-onnx/model.onnx",
        cache / "minilm-int8-onnx/minilm_int8.onnx",
        *sorted(cache.glob("quantized-onnx/*.onnx")),
    ]
    arguments = command_line.parse("onnxruntime")
    print("| Model | NPU, ms | CPU, ms | NPU / CPU | To the first result, ms |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for path in arguments.models or usual:
        print(_row(path, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
