# SPDX-License-Identifier: MIT
"""python -m npu_stack.torch.build: compiles the device for the PyTorch that is installed."""

import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from .. import _command
from .._torch import library


def _compiler(*arguments: str | Path) -> None:
    command = [*shlex.split(os.environ.get("CXX") or "c++"), *arguments]
    try:
        status = subprocess.run(command, check=False).returncode
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}. Install g++, or set CXX.")
    if status != 0:
        sys.exit(f"the NPU device does not build with torch {torch.__version__}")


def _build(target: Path) -> None:
    package = Path(torch.__file__).parent
    options = ["-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", f"-I{library.SOURCES}"]
    options += [f"-isystem{package / folder}" for folder in ("include", "include/kineto")]
    options.append(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
    sources = sorted(library.SOURCES.glob("*.cpp"))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:

        def compile_one(source: Path) -> Path:
            result = Path(folder) / f"{source.stem}.o"
            _compiler(*options, "-c", source, "-o", result)
            return result

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, sources))
        # All three are loaded before the result is, so it needs no path to them.
        needed = [library.UMD, package / "lib/libc10.so", package / "lib/libtorch_cpu.so"]
        linked = Path(folder) / target.name
        _compiler("-shared", *objects, *needed, "-o", linked)
        linked.replace(target)


def _main() -> None:
    _command.parser(library.BUILD_MODULE, __doc__, "").parse_args()
    if library.find() is None:
        print(f"Building the NPU device for torch {torch.__version__}", flush=True)
        try:
            _build(library.cached())
        except OSError as error:
            sys.exit(f"cannot write {library.cached()}: {error.strerror}")
    print(f"torch {torch.__version__} uses {library.find()}")


if __name__ == "__main__":
    _main()
