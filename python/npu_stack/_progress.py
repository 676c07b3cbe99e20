# SPDX-License-Identifier: MIT
"""The progress bar of the package's commands, which looks like that of `npu`."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")
_WIDTH = 40


def progress(items: Iterable[_Item], total: int, doing: str) -> Iterator[_Item]:
    """The items, with a bar on standard error if that is a terminal."""
    terminal = sys.stderr if sys.stderr and sys.stderr.isatty() else None
    try:
        for done, item in enumerate(items):
            if terminal:
                bar = "#" * (_WIDTH * done // max(total, 1))
                terminal.write(f"\r[{bar:{_WIDTH}}] {done}/{total} {doing}\x1b[K")
                terminal.flush()
            yield item
    finally:
        if terminal:
            terminal.write("\r\x1b[K")
            terminal.flush()
