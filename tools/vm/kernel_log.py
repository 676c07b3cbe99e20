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
    r"|Internal error: |Unable to handle kernel |arm-smmu-v3 \S+ event"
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

    def count(self) -> int:
        """The lines so far. The rest of the methods take such a count, and skip as many."""
        return len(self._lines)

    def _first_trouble(self, lines: list[str]) -> int | None:
        return next((i for i, line in enumerate(lines) if _TROUBLE.match(line)), None)

    def trouble(self, since: int = 0) -> str | None:
        """The first line of the first oops, warning or leak."""
        lines = self._lines[since:]
        index = self._first_trouble(lines)
        return None if index is None else lines[index].partition("] ")[2]

    def ran_out_of_memory(self, since: int = 0) -> bool:
        return any("Out of memory: Killed process" in line for line in self._lines[since:])

    def report(self, since: int = 0) -> str:
        """The log around the trouble, or else its end."""
        everything = self._lines[since:]
        trouble = self._first_trouble(everything)
        start = len(everything) - _LINES_SHOWN if trouble is None else trouble - _LINES_SHOWN // 4
        lines = everything[max(start, 0) :][:_LINES_SHOWN]
        if hidden := len(everything) - len(lines):
            lines.append(f"({hidden} more lines; --console FILE keeps them all)")
        return "".join(f"{line}\n" for line in lines)
