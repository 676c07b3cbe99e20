# SPDX-License-Identifier: MIT
"""Which of the caller's variables a guest gets."""

import os
import re
from pathlib import Path

from .options import Options

# Python's own names have no underscore, but for a few. LD_ is also a prefix of others' API keys.
_NEEDED = re.compile(
    r"""
    PATH | HOME | USER | LOGNAME | SHELL | XDG_CACHE_HOME | PKG_CONFIG_PATH
    | LANG | LANGUAGE | LC_[A-Z]+ | LOCPATH | TZ
    | TERM | TERMINFO(_DIRS)? | COLORTERM | COLUMNS | LINES | (NO|FORCE)_COLOR | PS1
    | NPU_\w+
    | PYTHON[A-Z]+ | PYTHON_(COLORS|CPU_COUNT|GIL|JIT) | VIRTUAL_ENV | CONDA_PREFIX
    | PYENV_(ROOT|VERSION)
    | LD_(LIBRARY_PATH|PRELOAD|AUDIT|BIND_NOW|DEBUG) | GLIBC_TUNABLES | GGML_\w+
    | (OMP|MKL|OPENBLAS)_NUM_THREADS | (A|L|T|UB)SAN_OPTIONS | GTEST_\w+
    | ORT_DISABLE_TELEMETRY | TORCH_DEVICE_BACKEND_AUTOLOAD
    """,
    re.VERBOSE,
)


def _callers() -> dict[str, str]:
    # Python may have added to os.environ.
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def choose(options: Options) -> dict[str, str]:
    callers = _callers()
    chosen = {
        name: value for name, value in callers.items() if options.env_all or _NEEDED.fullmatch(name)
    }
    # The guest has its own of these, unless --env says otherwise.
    for name in ("TMPDIR", "NPU_DEVICE"):
        chosen.pop(name, None)
    for setting in options.env:
        name, equals, value = setting.partition("=")
        if equals or name in callers:
            chosen[name] = value if equals else callers[name]
    return chosen
