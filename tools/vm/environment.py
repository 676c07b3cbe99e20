# SPDX-License-Identifier: MIT
"""Which of the caller's variables a guest gets."""

import re

from .request import Request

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
# These name the host's programs and libraries.
_OF_THE_HOST = re.compile(
    r"""
    PATH | SHELL | PKG_CONFIG_PATH | LOCPATH | TERMINFO(_DIRS)? | PYTHON(PATH|HOME|USERBASE)
    | VIRTUAL_ENV | CONDA_PREFIX | PYENV_\w+ | LD_(LIBRARY_PATH|PRELOAD|AUDIT) | GGML_BACKEND_PATH
    """,
    re.VERBOSE,
)


def choose(request: Request, has_own_root: bool) -> dict[str, str]:
    callers = request.variables
    chosen = {
        name: value
        for name, value in callers.items()
        if (request.env_all or _NEEDED.fullmatch(name))
        and not (has_own_root and _OF_THE_HOST.fullmatch(name))
    }
    # The guest has its own of these, unless --env says otherwise.
    for name in ("TMPDIR", "NPU_DEVICE"):
        chosen.pop(name, None)
    for setting in request.env:
        name, equals, value = setting.partition("=")
        if equals or name in callers:
            chosen[name] = value if equals else callers[name]
    return chosen
