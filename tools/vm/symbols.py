# SPDX-License-Identifier: MIT
"""Files and lines for the driver's and the firmware's addresses in the kernel's log."""

import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_DRIVER_FRAME = re.compile(r"(RIP: \w+:|pc : )?([\w.]+)\+(0x[0-9a-f]+)/0x[0-9a-f]+ \[npu\b[^]]*\]")
_FIRMWARE_TRAP = re.compile(r"firmware trap: .* at pc (0x[0-9a-f]+)")


@functools.cache
def _source_lines(tool: str, program: Path, address: str) -> str:
    """Empty unless the program and binutils can tell. `address` may be SYMBOL+OFFSET."""
    try:
        result = subprocess.run([tool, "-i", "-e", program, address], capture_output=True)
    except OSError:
        return ""
    places = re.findall(r"^(/.*):(\d+)", result.stdout.decode(errors="replace"), re.MULTILINE)
    return ", inlined at ".join(f"{Path(file).resolve()}:{line}" for file, line in places)


@dataclass(frozen=True)
class Symbols:
    driver: Path
    firmware: Path | None  # the image; its symbols are in the .elf beside it
    binutils: str  # what the names of those for the driver start with

    def annotate(self, line: str) -> str:
        place = ""
        if frame := _DRIVER_FRAME.search(line):
            # All but the faulting address are return addresses, which lie just after their calls.
            offset = int(frame[3], 16) - (0 if frame[1] else 1)
            address = f"{frame[2]}+{max(offset, 0):#x}"
            place = _source_lines(f"{self.binutils}addr2line", self.driver, address)
        elif self.firmware and (trap := _FIRMWARE_TRAP.search(line)):
            place = _source_lines("addr2line", self.firmware.with_suffix(".elf"), trap[1])
        return f"{line} at {place}" if place else line
