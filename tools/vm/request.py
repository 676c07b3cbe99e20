# SPDX-License-Identifier: MIT
"""One command, and all that it takes from the process that asks for it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from . import terminal
from .options import Options


@dataclass(frozen=True)
class Request:
    command: list[str]  # empty for a shell
    folder: str
    variables: dict[str, str]  # all of the caller's
    env: list[str]
    env_all: bool
    ro: list[str]
    root: bool
    groups: list[int]  # the primary one first
    mask: int
    terminal: bool
    terminal_stderr: bool

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()


def decode(data: bytes) -> Request:
    return Request(**json.loads(data))


def of_this_process(options: Options) -> Request:
    # Python may have added to os.environ.
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    mask = os.umask(0)
    os.umask(mask)
    return Request(
        command=options.command,
        folder=os.getcwd(),
        variables=dict(entry.split("=", 1) for entry in entries if "=" in entry),
        env=options.env,
        env_all=options.env_all,
        ro=list(map(str, options.ro)),
        root=options.root,
        groups=[os.getgid(), *os.getgroups()],
        mask=mask,
        terminal=terminal.is_interactive(),
        terminal_stderr=terminal.is_interactive() and os.isatty(2),
    )
