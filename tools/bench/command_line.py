# SPDX-License-Identifier: MIT
"""Each suite's command line.

./dev reads it before any set-up, so that help and mistakes do not wait for a build. So this file
imports the standard library alone.
"""

import argparse
from pathlib import Path

_DESCRIPTIONS = {
    "": "Compare the NPU's speed with the fastest CPU library's, in process and in a guest.",
    "kernels": "Compare kernels on the NPU's cores with the same C built for the host.",
    "litert": "Compare a run through LiteRT and the delegate with one of npu bench, in process.",
    "llama": "Compare llama.cpp's speed on the NPU with that on its own CPU backend.",
    "onnxruntime": "Compare ONNX Runtime's time with the provider and with its own CPU kernels.",
    "scaling": "Measure the compiler's time and memory at ten times the layers or the weights.",
    "shapes": "Compare the provider with ONNX Runtime's CPU kernels, with a new shape at each run.",
    "torch": "Compare PyTorch on the in-process NPU with its eager mode on the CPU.",
    "whisper": "Compare whisper.cpp's time on the NPU with that on its own CPU backend.",
}
_SUITES = ", ".join(name for name in _DESCRIPTIONS if name)
_MODEL_FORMATS = {
    "": ".tflite or .onnx",
    "litert": ".tflite",
    "llama": "GGUF",
    "onnxruntime": ".onnx",
    "whisper": "whisper.cpp's .bin",
}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of at least 1")
    return int(text)


def _model(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is neither a file nor a suite ({_SUITES})")
    return Path(text)


def parse(suite: str = "", words: list[str] | None = None) -> argparse.Namespace:
    """Exits after help or a mistake. The suite with no name is the standard one."""
    parser = argparse.ArgumentParser(
        prog=f"./dev bench {suite}".strip(),
        description=_DESCRIPTIONS[suite],
        epilog=None if suite else f"./dev bench SUITE runs another suite: {_SUITES}.",
    )
    add = parser.add_argument
    if suite in _MODEL_FORMATS:
        files = f"{_MODEL_FORMATS[suite]} files, in place of the usual"
        add("models", nargs="*", type=_model, metavar="MODEL", help=files)
    if suite != "scaling":
        rounds = 3 if suite in ("llama", "shapes") else 5
        add("--rounds", type=_count, default=rounds, help="in process (default: %(default)s)")
    if not suite:
        add("--round-ms", type=_count, default=200, help="on each side (default: %(default)s)")
    if suite in ("kernels", "llama", "shapes", "torch", "whisper"):
        add("--threads", type=_count, nargs="+", default=[1, 2], help="(default: 1 2)")
    if suite in ("", "llama"):
        add("--no-guest", action="store_true", help="measure in process only")
    if suite == "torch":
        add("--worker", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args(words)
