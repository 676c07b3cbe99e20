# SPDX-License-Identifier: MIT
"""The guest's console, and what in it means trouble."""

import contextlib
import re
import socket
import threading
from typing import TextIO

from .symbols import Symbols

_TROUBLE = re.compile(
    r"^(\[[^]]*\] ?)+("
    r"WARNING: |BUG: |kernel BUG at |Oops|Kernel panic|general protection fault|UBSAN: "
    r"|watchdog: BUG|INFO: task .* blocked|INFO: trying to register non-static key"
    r"|(rcu: )?INFO: rcu_\w+ (self-)?detected stall|DMAR: \[DMA |irq \d+: nobody cared"
    r"|(kmemleak: )?unreferenced object|kmemleak: .* new suspected memory leak"
    r")"
)
_LINES_SHOWN = 400


class KernelLog:
    def __init__(self, console: socket.socket, copy: TextIO | None, symbols: Symbols) -> None:
        self._symbols = symbols
        self._lines: list[str] = []
        self._reader = threading.Thread(target=self._read, args=(console, copy), daemon=True)
        self._reader.start()

    def _read(self, console: socket.socket, copy: TextIO | None) -> None:
        with contextlib.suppress(ConnectionError):
            for raw in console.makefile("rb"):
                self._lines.append(self._symbols.annotate(raw.decode(errors="replace").rstrip()))
                if copy:
                    with contextlib.suppress(OSError):
                        print(self._lines[-1], file=copy, flush=True)

    def finish(self) -> None:
        """Take in the last lines of a QEMU that has exited."""
        self._reader.join()

    def _first_trouble(self) -> int | None:
        return next((i for i, line in enumerate(self._lines) if _TROUBLE.match(line)), None)

    def trouble(self) -> str | None:
        """The first line of the first oops, warning or leak."""
        index = self._first_trouble()
        return None if index is None else self._lines[index].partition("] ")[2]

    def ran_out_of_memory(self) -> bool:
        return any("Out of memory: Killed process" in line for line in self._lines)

    def report(self) -> str:
        """The log around the trouble, or else its end."""
        trouble = self._first_trouble()
        start = len(self._lines) - _LINES_SHOWN if trouble is None else trouble - _LINES_SHOWN // 4
        lines = self._lines[max(start, 0) :][:_LINES_SHOWN]
        if hidden := len(self._lines) - len(lines):
            lines.append(f"({hidden} more lines; --console FILE keeps them all)")
        return "".join(f"{line}\n" for line in lines)
