# SPDX-License-Identifier: MIT
"""Which option a command that has failed may have needed."""

import os
import shlex
from pathlib import Path

from .view import View, is_system

_OUTPUT_KEPT = 1 << 16
_PATHS_SHOWN = 3


class Hints:
    def __init__(self, view: View) -> None:
        self._view = view
        self._output = b""
        self.refused: list[Path] = []  # what the guest has asked for in vain, the latest first

    def note_output(self, data: bytes) -> None:
        self._output = (self._output + data)[-_OUTPUT_KEPT:]

    def lines(self, guess: bool) -> list[str]:
        """With `guess`, also about paths that the command's output does not name."""
        refused = [path for path in self.refused if str(path).isprintable()]
        likely = [path for path in refused if os.fsencode(path) in self._output]
        if guess and not likely:
            likely = [path for path in refused if not self._is_routine(path)]
        lines = [
            f"{path} is hidden from the guest; `--ro {shlex.quote(str(path))}` shows it"
            for path in likely[:_PATHS_SHOWN]
        ]
        if b"Read-only file system" in self._output:
            lines.append(
                "the guest can write only in the current folder and in those given with --rw DIR"
            )
        return lines

    def _is_routine(self, path: Path) -> bool:
        """Most programs look for the user's settings and caches, and do without."""
        if not self._view.with_system and is_system(path):
            return True
        return any(
            path.is_relative_to(home) and str(path.relative_to(home)).startswith(".")
            for home in self._view.homes
        )
