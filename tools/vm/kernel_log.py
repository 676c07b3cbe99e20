# SPDX-License-Identifier: MIT
"""The guest's console: what in it means trouble, and where in the driver that was."""

import contextlib
import functools
import re
import socket
import subprocess
import threading
from pathlib import Path
from typing import TextIO

_TROUBLE = re.compile(
    r"^(\[[^]]*\] ?)+("
    r"WARNING: |BUG: |kernel BUG at |Oops|Kernel panic|general protection fault|UBSAN: "
    r"|watchdog: BUG|INFO: task .* blocked|INFO: trying to register non-static key"
    r"|(rcu: )?INFO: rcu_\w+ (self-)?detected stall|DMAR: \[DMA |irq \d+: nobody cared"
    r"|(kmemleak: )?unreferenced object|kmemleak: .* new suspected memory leak"
    r")"
)
_DRIVER_FRAME = re.compile(r"(RIP: \w+:)?([\w.]+)\+(0x[0-9a-f]+)/0x[0-9a-f]+ \[npu\b[^]]*\]")
_LINES_SHOWN = 400


@functools.cache
def source_line(program: Path, address: str) -> str | None:
    """FILE:LINE of an address or of SYMBOL+OFFSET, if the program and binutils can tell."""
    try:
        result = subprocess.run(["addr2line", "-i", "-e", program, address], capture_output=True)
    except OSError:
        return None
    places = re.findall(r"^(/.*):(\d+)", result.stdout.decode(errors="replace"), re.MULTILINE)
    # The last is in the function itself, and the others in what was inlined there.
    return f"{Path(places[-1][0]).resolve()}:{places[-1][1]}" if places else None


class KernelLog:
    def __init__(self, console: socket.socket, copy: TextIO | None) -> None:
        self._lines: list[str] = []
        self._reader = threading.Thread(target=self._read, args=(console, copy), daemon=True)
        self._reader.start()

    def _read(self, console: socket.socket, copy: TextIO | None) -> None:
        with contextlib.suppress(ConnectionError):
            for raw in console.makefile("rb"):
                self._lines.append(raw.decode(errors="replace").rstrip())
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

    def report(self, driver: Path) -> str:
        """The log around the trouble, or else its end, with the driver's frames resolved."""
        trouble = self._first_trouble()
        start = len(self._lines) - _LINES_SHOWN if trouble is None else trouble - _LINES_SHOWN // 4
        shown = self._lines[max(start, 0) :][:_LINES_SHOWN]
        lines = [_resolved(line, driver) for line in shown]
        if hidden := len(self._lines) - len(shown):
            lines.append(f"({hidden} more lines; --console FILE keeps them all)")
        return "".join(f"{line}\n" for line in lines)


def _resolved(line: str, driver: Path) -> str:
    if not (frame := _DRIVER_FRAME.search(line)):
        return line
    # All but the faulting address are return addresses, which lie just after their calls.
    offset = int(frame[3], 16) - (0 if frame[1] else 1)
    place = source_line(driver, f"{frame[2]}+{max(offset, 0):#x}")
    return f"{line} at {place}" if place else line
