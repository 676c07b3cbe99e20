# SPDX-License-Identifier: MIT
"""How npu-vm speaks for itself."""

import signal
import sys
from collections.abc import Callable


class VmError(Exception):
    """A failure whose message tells the user what happened and what to do."""


def say(message: str) -> None:
    print(f"npu-vm: {message}", file=sys.stderr, flush=True)


def status_of(work: Callable[[], int]) -> int:
    """Runs a program's body, and turns its failure into a message and a status."""
    try:
        return work()
    except VmError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1
