# SPDX-License-Identifier: MIT
"""The CPU libraries that the NPU is compared with. Each computes in fp32 or int8."""

import functools
import importlib.metadata
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import litert
from .programs import BenchError

# The length of a text. Any other free extent is a batch of 1.
TOKENS = 128

Run = Callable[[int], object]  # with the first or the second set of inputs


def _fixed(shape: Sequence[object]) -> list[int]:
    return [n if isinstance(n, int) and n >= 0 else TOKENS if d else 1 for d, n in enumerate(shape)]


def _values(shape: Sequence[int], dtype: Any, seed: int) -> Any:
    """Wide integers are indices, which must be in range."""
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.floating):
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(0, 256 if np.dtype(dtype).itemsize == 1 else 2, shape).astype(dtype)


def _median_ms(run: Run, milliseconds: float) -> float:
    run(1)
    times: list[float] = []
    while not times or sum(times) < milliseconds:
        start = time.perf_counter()
        run(len(times) % 2)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


@functools.lru_cache(maxsize=2)
def _on_onnxruntime(model: Path, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # Its threads would otherwise spin through the next library's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    types = {"float": "float32", "double": "float64"}
    feeds = [
        {
            each.name: _values(_fixed(each.shape), types.get(name := each.type[7:-1], name), seed)
            for each in session.get_inputs()
        }
        for seed in range(2)
    ]
    return lambda which: session.run(None, feeds[which])


@functools.lru_cache(maxsize=2)
def _on_openvino(model: Path, threads: int) -> Run:
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape(
        {
            each: _fixed([n.get_length() if n.is_static else None for n in each.partial_shape])
            for each in graph.inputs
        }
    )
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    feeds = [
        [_values(list(each.shape), each.element_type.to_dtype(), seed) for each in graph.inputs]
        for seed in range(2)
    ]
    return lambda which: request.infer(feeds[which])


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    suffixes: tuple[str, ...]
    measure: Callable[[Path, int, float], float]

    def time_model(self, model: Path, threads: int, milliseconds: float) -> float:
        """The median of that long's runs. A run is what it is for `npu bench`."""
        try:
            return self.measure(model, threads, milliseconds)
        except Exception as error:
            raise BenchError(f"{self.name}: {str(error).strip().splitlines()[-1]}") from error


_PEERS = (
    Peer(
        "XNNPACK",
        "ai-edge-litert",
        (".tflite",),
        lambda model, threads, ms: litert.time_model(str(model), threads, ms),
    ),
    Peer(
        "ONNX Runtime",
        "onnxruntime",
        (".onnx",),
        lambda model, threads, ms: _median_ms(_on_onnxruntime(model, threads), ms),
    ),
    Peer(
        "OpenVINO",
        "openvino",
        (".tflite", ".onnx"),
        lambda model, threads, ms: _median_ms(_on_openvino(model, threads), ms),
    ),
)


def reading(model: Path) -> list[Peer]:
    return [peer for peer in _PEERS if model.suffix.lower() in peer.suffixes]


def versions() -> str:
    return ", ".join(f"{p.package} {importlib.metadata.version(p.package)}" for p in _PEERS)


def shape_options(model: Path) -> list[str]:
    """What makes `npu compile` fix a model's free extents as the peers do."""
    if model.suffix.lower() != ".onnx":
        return []
    import onnx

    try:
        graph = onnx.load(model, load_external_data=False).graph
    except Exception as error:
        raise BenchError(f"it is no ONNX model: {error}") from error
    shapes = {
        each.name: [n.dim_value or None for n in each.type.tensor_type.shape.dim]
        for each in graph.input
    }
    return [
        f"--input-shape={name}={'x'.join(map(str, _fixed(shape)))}"
        for name, shape in shapes.items()
        if None in shape
    ]
