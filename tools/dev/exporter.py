# SPDX-License-Identifier: MIT
"""Models that a script in tools/bench exports from PyTorch to ONNX."""

from pathlib import Path

from . import files, onnx_python, python_env, shell
from .cache import Cache, Part, Release
from .frameworks import torch

# It borrows all else from the environments of PyTorch and ONNX Runtime.
_EXPORTER = python_env.environment(
    "python-onnx-export",
    "PyTorch's exporter to ONNX",
    30,
    *("--no-deps", "--no-compile", "onnx-ir==1.2.0", "onnxscript==0.7.2"),
)
NEEDS = (torch.ENVIRONMENT, onnx_python.ENVIRONMENT, _EXPORTER)


def part(name: str, title: str, megabytes: int, script: str, *inputs: Part) -> Part:
    """The script is given the folders of the inputs, and then the one to fill."""
    path = files.CHECKOUT / "tools/bench" / script
    version = files.short_hash(path.read_bytes())

    def latest(cache: Cache) -> Release:
        def unpack(folder: Path) -> None:
            found = [next(cache.get(e).glob("lib/python3*/site-packages")) for e in NEEDS[1:]]
            settings = [f"PYTHONPATH={':'.join(map(str, found))}", "ORT_DISABLE_TELEMETRY=1"]
            command = [python_env.python(cache, NEEDS[0]), path, *map(cache.get, inputs), folder]
            shell.step(f"exporting {title}", ["env", *settings, *map(str, command)])

        return Release(version, unpack)

    return Part(name, title, megabytes, latest, pinned=version)
