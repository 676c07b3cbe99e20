# SPDX-License-Identifier: MIT
"""Python environments in the cache, one for each set of pinned requirements."""

import platform
import sys
from pathlib import Path

from . import files, shell
from .cache import Cache, Part, Release


def environment(
    name: str, title: str, megabytes: int, *requirements: str, imports: str = ""
) -> Part:
    """A virtual environment. `requirements` are words for `pip install`.

    The modules in `imports` get their bytecode, which a guest could not store, even with
    --no-compile.
    """
    version = files.short_hash(" ".join((platform.python_version(), *requirements)).encode())

    # The folder is renamed afterwards, so its programs must be run as `python -m NAME`.
    def unpack(folder: Path) -> None:
        shell.output([sys.executable, "-m", "venv", folder])
        pip = [str(folder / "bin/python"), "-m", "pip", "install", "--only-binary=:all:"]
        shell.step(f"installing {' '.join(requirements)}", [*pip, *requirements])
        if imports:
            shell.output([folder / "bin/python", "-I", "-c", f"import {imports}"])

    return Part(name, title, megabytes, lambda _: Release(version, unpack), pinned=version)


SHARED = ("numpy==2.4.6", "pillow==13.0.0")
PYTEST = "pytest==9.2.0"
TEST = environment("python", "the tests' Python", 300, "ai-edge-litert==2.4.1", PYTEST, *SHARED)
_LINTERS = ("bitbake-setup==2.19.0", "mypy==2.5.0", "oelint-adv==9.11.2", "ruff==0.17.8")
LINT = environment("python-lint", "lint's Python", 300, *_LINTERS, *SHARED)


def python(cache: Cache, part: Part) -> Path:
    return cache.get(part) / "bin/python"
