# SPDX-License-Identifier: MIT
"""How npu-vm speaks for itself."""

import sys


class VmError(Exception):
    """A failure whose message tells the user what happened and what to do."""


def say(message: str) -> None:
    print(f"npu-vm: {message}", file=sys.stderr, flush=True)
