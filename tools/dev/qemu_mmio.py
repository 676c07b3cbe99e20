# SPDX-License-Identifier: MIT
"""Mends a race in QEMU's emulation of memory-mapped I/O, by editing accel/tcg/cputlb.c.

A TLB entry names its device by an index into the memory map as it was when the entry was made. The
access looks that index up in the present map, and the TLB is flushed only some time after the map
has changed. So while one CPU switches a BAR on or off, as the NPU's power management does all the
time, another CPU's access can reach the wrong device. QEMU then fails an assertion, or the guest
loses a write, perhaps to its interrupt controller, and hangs.

After the edit, each access finds its device by its physical address.
"""

import re
from pathlib import Path

from . import files
from .shell import say

_MARK = "/* npu-stack: `xlat` is the page's physical address. */"
_LOOKUP = re.compile(r"section = iotlb_to_section\(cpu, xlat, attrs\);\s+mr_offset = [^;]+;")
_BY_ADDRESS = f"""{_MARK}
    {{
        hwaddr size = TARGET_PAGE_SIZE;
        int prot = PAGE_READ | PAGE_WRITE;

        section = address_space_translate_for_iotlb(
            cpu, cpu_asidx_from_attrs(cpu, attrs), xlat, &mr_offset, &size,
            attrs, &prot);
        mr_offset += addr & ~TARGET_PAGE_MASK;
    }}"""
_CALL = re.compile(r"(= io_prepare\(&\w+, cpu, full->)xlat_section")


def mend(source: Path) -> None:
    path = source / "accel/tcg/cputlb.c"
    text = path.read_text()
    if _MARK in text or "iotlb_to_section(" not in text:
        return
    mended, lookups = _LOOKUP.subn(_BY_ADDRESS, text)
    mended, calls = _CALL.subn(r"\1phys_addr", mended)
    if lookups == 1 and calls == text.count("= io_prepare("):
        files.write_if_changed(path, mended.encode())
    else:
        say(f"warning: {path} is not as tools/dev/qemu_mmio.py expects, so guests may hang")
