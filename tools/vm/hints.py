# SPDX-License-Identifier: MIT
"""Which option a command that has failed may have needed."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote_to_bytes

from .errors import say
from .qmp import Qmp
from .view import View

_OUTPUT_KEPT = 1 << 16
_PATHS_SHOWN = 3


class Hints:
    def __init__(self, view: View) -> None:
        self._view = view
        self._output = b""
        self._refused: list[Path] = []

    def note_output(self, data: bytes) -> None:
        self._output = (self._output + data)[-_OUTPUT_KEPT:]

    def note_refusals(self, qmp: Qmp) -> None:
        uris = qmp.execute("qom-get", {"path": "root", "property": "refused"}).split()
        names = (unquote_to_bytes(uri.removeprefix("file://")) for uri in reversed(uris))
        self._refused = [Path(name) for name in map(os.fsdecode, names) if name.isprintable()]

    def give(self) -> None:
        mentioned = [path for path in self._refused if os.fsencode(path) in self._output]
        likely = mentioned or [path for path in self._refused if not self._is_routine(path)]
        for path in likely[:_PATHS_SHOWN]:
            say(f"{path} is hidden from the guest; `--ro {shlex.quote(str(path))}` shows it")
        if b"Read-only file system" in self._output:
            say("the guest can write only in the current folder and in those given with --rw DIR")

    def _is_routine(self, path: Path) -> bool:
        """Most programs look for the user's settings and caches, and do without."""
        return any(
            path.is_relative_to(home) and str(path.relative_to(home)).startswith(".")
            for home in self._view.homes
        )
