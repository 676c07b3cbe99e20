# SPDX-License-Identifier: MIT
"""What gdb needs to know about a guest."""

import re

from .kernel import Kernel

# The guest sends these, and gdb would evaluate whatever stands in an address's place.
_SECTION = re.compile(r"^[\w.-]+ 0x[0-9a-f]+$", re.MULTILINE)


def script(kernel: Kernel, architecture: str, port: int, sections: str) -> str:
    """gdb commands that load the symbols and attach. `sections` is the data of Kind.READY."""
    lines = ["set confirm off", f"set architecture {architecture}"]
    if kernel.symbols:
        lines.append(f'file "{kernel.symbols}"')
    if sections:
        found = _SECTION.findall(sections)
        places = " ".join(f"-s {line}" for line in found if ".init" not in line)
        lines.append(f'add-symbol-file "{kernel.driver}" {places}')
    lines.append(f"target remote 127.0.0.1:{port}")
    return "".join(f"{line}\n" for line in lines)
