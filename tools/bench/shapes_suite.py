# SPDX-License-Identifier: MIT
"""Compare the provider with ONNX Runtime's CPU kernels, with a new shape at each run."""

import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import command_line
import numpy as np
import onnxruntime
import tables

import npu_stack

_LENGTHS = 50
_LONGEST = 256
_TOKENS = 128
_PROMPT = 8

# Runs a session, and pauses after each run.
Work = Callable[[Any, npu_stack.Device | None], Iterator[None]]


def _encode(session: Any, _: npu_stack.Device | None) -> Iterator[None]:
    for length in np.random.default_rng(0).permutation(_LONGEST)[:_LENGTHS] + 1:
        session.run(None, {x.name: np.ones((1, length), np.int64) for x in session.get_inputs()})
        yield


def _decode(session: Any, device: npu_stack.Device | None) -> Iterator[None]:
    """Each side binds the cache to two sets of arrays, which take turns. Ours are on the device."""
    past = session.get_inputs()[3:]
    _, heads, _, depth = past[0].shape
    empty: Callable[..., Any] = device.empty if device else np.empty
    room = heads * (_PROMPT + _TOKENS) * depth
    arrays = [[empty(room, np.float32) for _ in past] for _ in range(2)]
    ids, length = np.arange(1, _PROMPT + 1)[None], 0
    for step in range(_TOKENS):
        binding, total = session.io_binding(), length + ids.size
        positions = np.arange(length, total)[None]
        feed = {"ids": ids, "mask": np.ones((1, total), np.int64), "positions": positions}
        for name, values in feed.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output("logits")
        for each, old, new in zip(past, arrays[step % 2], arrays[1 - step % 2], strict=True):
            present = each.name.replace("past", "present")
            binding.bind_input(
                each.name, "cpu", 0, np.float32, (1, heads, length, depth), old.ctypes.data
            )
            binding.bind_output(
                present, "cpu", 0, np.float32, (1, heads, total, depth), new.ctypes.data
            )
        session.run_with_iobinding(binding)
        ids, length = binding.get_outputs()[0].numpy()[:, -1:].argmax(-1), total
        yield


_MODELS: dict[str, tuple[str, Work]] = {
    f"MiniLM, {_LENGTHS} lengths": ("minilm-onnx", _encode),
    f"distilgpt2, {_TOKENS} tokens": ("distilgpt2-onnx", _decode),
}


class _Figures(NamedTuple):
    milliseconds: float  # of all the runs
    with_session: float  # and of making the session
    halfway: float  # MiB that are resident
    at_end: float
    cached: float  # MiB on disk


def _resident() -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(name: str, threads: int, on_npu: bool) -> _Figures:
    folder, work = _MODELS[name]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    device = npu_stack.Device(f"sim:threads={threads}") if on_npu else None
    entry = device and npu_stack.onnxruntime.provider(device=device, strict=True)
    path = Path(os.environ["NPU_SETUP_CACHE"]) / folder / "model.onnx"
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NPU_CACHE"] = cache
        opened = time.perf_counter()
        session = onnxruntime.InferenceSession(path, options, [entry or "CPUExecutionProvider"])
        start = time.perf_counter()
        memory = [_resident() for _ in work(session, device)]
        elapsed = 1000 * (time.perf_counter() - start)
        in_all = elapsed + 1000 * (start - opened)
        cached = sum(file.stat().st_size for file in Path(cache).iterdir()) / 2**20
    return _Figures(elapsed, in_all, memory[len(memory) // 2], memory[-1], cached)


def _alone(name: str, threads: int, on_npu: bool) -> _Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, name, threads, on_npu).result()


def _row(name: str, threads: int, rounds: int) -> list[str]:
    pairs = [(_alone(name, threads, True), _alone(name, threads, False)) for _ in range(rounds)]
    ours, theirs = pairs[-1]
    return [
        name,
        str(threads),
        f"{theirs.milliseconds:.0f}",
        tables.with_spread([npu.milliseconds / cpu.milliseconds for npu, cpu in pairs]),
        tables.with_spread([npu.with_session / cpu.with_session for npu, cpu in pairs]),
        f"{ours.halfway:.0f}, {ours.at_end:.0f}",
        f"{theirs.at_end:.0f}",
        f"{ours.cached:.0f}",
    ]


def main() -> None:
    arguments = command_line.parse("shapes")
    print(tables.host(), flush=True)
    rows = [_row(name, n, arguments.rounds) for name in _MODELS for n in arguments.threads]
    header = ["Model", "Threads", "CPU, ms", "NPU / CPU", "With making the session"]
    header += ["NPU halfway and at the end, MiB", "CPU, MiB", "On disk, MiB"]
    print(f"\n{tables.table(header, rows)}")


if __name__ == "__main__":
    main()
