# SPDX-License-Identifier: MIT
"""Compare PyTorch on the in-process NPU with PyTorch's eager mode on the CPU, at equal threads."""

import copy
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import command_line
import tables

_PROMPT = 32
_RUNS = 12  # in a round, unless they take longer than this
_ROUND_MS = 1000

Run = Callable[[], object]
Rounds = dict[str, list[float]]  # the median milliseconds of each round, for each way to run


def _alternate(runs: dict[str, Run], rounds: int) -> Rounds:
    def timed(run: Run) -> float:
        start = time.perf_counter()
        run()
        return (time.perf_counter() - start) * 1000

    for run in runs.values():
        for _ in range(3):
            run()
    medians: Rounds = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            times: list[float] = []
            while len(times) < _RUNS and sum(times) < _ROUND_MS:
                times.append(timed(run))
            medians[name].append(statistics.median(times))
    return medians


def _three_ways(on_cpu: Any, *inputs: Any) -> dict[str, Run]:
    """A run takes the inputs from the CPU, and brings the logits back."""
    import torch

    model = copy.deepcopy(on_cpu.eval()).to("npu")
    compiled = torch.compile(model, backend="npu")
    return {
        "cpu": lambda: on_cpu(*inputs)[0],
        "eager": lambda: model(*(x.to("npu") for x in inputs))[0].cpu(),
        "compiled": lambda: compiled(*(x.to("npu") for x in inputs))[0].cpu(),
    }


def _resnet(cache: Path) -> dict[str, Run]:
    import timm
    import torch

    weights = cache / "resnet18/model.safetensors"
    model = timm.create_model("resnet18.a1_in1k", checkpoint_path=weights)
    return _three_ways(model, torch.randn(1, 3, 224, 224))


def _untrained(name: str, _: Path) -> dict[str, Run]:
    import timm
    import torch
    from untrained import with_own_statistics

    return _three_ways(
        with_own_statistics(timm.create_model(name), 224), torch.randn(1, 3, 224, 224)
    )


def _video(_: Path) -> dict[str, Run]:
    """Untrained, on a clip of 8 frames."""
    import torch
    from torchvision.models.video import r3d_18

    return _three_ways(r3d_18(), torch.randn(1, 3, 8, 112, 112))


def _whisper(_: Path) -> dict[str, Run]:
    """Untrained. A run encodes 30 seconds of sound, and scores a text of 32 tokens."""
    import torch
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration(WhisperConfig(use_cache=False))
    sound, heard = torch.randn(1, 80, 3000), torch.ones(1, 3000)
    return _three_ways(model, sound, heard, torch.arange(_PROMPT)[None])


def _llama(cache: Path) -> dict[str, Run]:
    """A run decodes one more token. So each has a new length, which eager mode compiles for."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    def decoder(model: Any, step: Callable[..., Any]) -> Run:
        past = DynamicCache(config=model.config)
        model(torch.arange(1, _PROMPT + 1, device=model.device)[None], cache=past)
        tokens = [1]
        # This only saves Dynamo from tracing the model for the first length too.
        for layer in past.layers:
            torch._dynamo.maybe_mark_dynamic(layer.keys, 2)
            torch._dynamo.maybe_mark_dynamic(layer.values, 2)

        def decode() -> None:
            ids = torch.tensor([tokens[-1:]], device=model.device)
            tokens.append(step(input_ids=ids, cache=past).logits.argmax().item())

        return decode

    on_cpu = AutoModelForCausalLM.from_pretrained(cache / "smollm2", dtype=torch.float32)
    model = copy.deepcopy(on_cpu).to("npu")
    return {
        "cpu": decoder(on_cpu, on_cpu),
        "eager": decoder(model, model),
        "compiled": decoder(model, torch.compile(model, backend="npu")),
    }


def _recurrent(kind: str, _: Path) -> dict[str, Run]:
    """Two layers of 256 cells, over 64 steps. Dynamo leaves these to eager mode."""
    import torch

    on_cpu, x = getattr(torch.nn, kind)(128, 256, 2).eval(), torch.randn(64, 1, 128)
    model = copy.deepcopy(on_cpu).to("npu")
    return {"cpu": lambda: on_cpu(x), "eager": lambda: model(x.to("npu"))[0].cpu()}


_MODELS: dict[str, Callable[[Path], dict[str, Run]]] = {
    "ResNet-18": _resnet,
    "EfficientNet-B0": functools.partial(_untrained, "efficientnet_b0"),
    "ConvNeXt-T": functools.partial(_untrained, "convnext_tiny"),
    "R3D-18": _video,
    "Whisper-tiny": _whisper,
    "SmolLM2-135M, a token": _llama,
    "nn.GRU": functools.partial(_recurrent, "GRU"),
    "nn.LSTM": functools.partial(_recurrent, "LSTM"),
}


def _measure(threads: int, rounds: int) -> dict[str, Rounds]:
    import torch

    torch.set_num_threads(threads)
    cache = Path(os.environ["NPU_SETUP_CACHE"])
    with torch.no_grad():
        return {name: _alternate(runs(cache), rounds) for name, runs in _MODELS.items()}


def main() -> int:
    arguments = command_line.parse("torch")
    if arguments.worker:
        print(json.dumps(_measure(arguments.threads[0], arguments.rounds)))
        return 0

    print(tables.host(), flush=True)
    rows = []
    # A process opens the device once, so each number of threads has its own.
    for threads in map(str, arguments.threads):
        command = [sys.executable, __file__, "--worker", "--threads", threads]
        done = subprocess.run(
            [*command, "--rounds", str(arguments.rounds)],
            env=os.environ | {"NPU_DEVICE": f"sim:threads={threads}", "NPU_STRICT": "1"},
            stdout=subprocess.PIPE,
        )
        if done.returncode != 0:
            return 1
        for name, times in json.loads(done.stdout).items():
            ratios = (tables.ratios(times[way], times["cpu"]) for way in times if way != "cpu")
            rows.append(
                [name, threads, tables.median(times["cpu"]), *map(tables.with_spread, ratios)]
            )
    header = ["Model", "Threads", "CPU, ms", "NPU eager / CPU", "NPU compiled / CPU"]
    print(f"\n{tables.table(header, sorted(rows))}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
