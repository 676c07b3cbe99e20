# SPDX-License-Identifier: MIT
"""Where the C++ half of the device is, for this version of PyTorch."""

import hashlib
import os
from pathlib import Path

import torch

_LIBRARIES = Path(__file__).parent.parent / "lib"
SOURCES = _LIBRARIES / "torch-source"
UMD = _LIBRARIES / "libnpu-umd.so.1"

BUILD_MODULE = "npu_stack.torch.build"


def shipped() -> Path:
    minor = ".".join(torch.__version__.split(".")[:2])
    return _LIBRARIES / f"libnpu-torch-{minor}.so"


def cached() -> Path:
    """Where a build on this machine goes. Other sources, or another torch, need another."""
    digest = hashlib.sha256()
    for source in sorted(
        [*SOURCES.glob("*.?pp"), *SOURCES.glob("npu/*"), *SOURCES.glob("plugins/kit/*")]
    ):
        digest.update(source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return (
        cache / "npu-stack/torch" / f"libnpu-torch-{torch.__version__}-{digest.hexdigest()[:16]}.so"
    )


def find() -> Path | None:
    if shipped().exists():
        return shipped()
    return cached() if cached().exists() else None
