# SPDX-License-Identifier: MIT
"""The caller's terminal."""

import contextlib
import fcntl
import os
import termios
import tty
from collections.abc import Iterator

# Ctrl-] ends a guest that no longer listens to Ctrl-C.
ESCAPE = b"\x1d"


def is_interactive() -> bool:
    """Whether the command gets a terminal of its own, in place of pipes."""
    try:
        return os.isatty(1) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def window_size() -> bytes:
    """A struct winsize."""
    return fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))


@contextlib.contextmanager
def raw() -> Iterator[None]:
    """Leave echo, editing and signals to the guest's terminal."""
    saved = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    # QEMU's messages and ours still end in a bare newline.
    settings = termios.tcgetattr(0)
    settings[tty.OFLAG] = saved[tty.OFLAG]
    termios.tcsetattr(0, termios.TCSANOW, settings)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, saved)
