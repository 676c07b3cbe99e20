# SPDX-License-Identifier: MIT
"""Finding out why a guest has run out of time, before it is ended."""

import queue
import re
import time

from .channel import Channel, Kind
from .qemu import Qemu
from .qmp import Qmp

_ANSWER_SECONDS = 15
_PRINT_SECONDS = 3
_INTERRUPT_FLAG = 0x200


def list_blocked_tasks(qemu: Qemu, qmp: Qmp) -> None:
    """In the kernel's log, by SysRq-W."""
    qmp.execute("chardev-send-break", {"id": "console"})
    time.sleep(0.2)
    qemu.console.sendall(b"w")
    time.sleep(_PRINT_SECONDS)


def processes(channel: Channel, answers: "queue.Queue[str]") -> str | None:
    """The command's, a line each; None if init does not answer."""
    channel.send(Kind.LIST_PROCESSES)
    try:
        return answers.get(timeout=_ANSWER_SECONDS)
    except queue.Empty:
        return None


def processors(qmp: Qmp) -> str:
    """Where each is, as QEMU sees it."""
    text = qmp.execute("human-monitor-command", {"command-line": "info registers -a"})
    if counters := re.findall(r" PC=(\w+)", text):
        return "".join(f"CPU {number}: at 0x{at}\n" for number, at in enumerate(counters))
    states = re.findall(r"[RE]IP=(\w+) [RE]FL=(\w+) .* HLT=(\d)", text)
    return "".join(
        f"CPU {number}: {'halted' if halted == '1' else 'running'} at 0x{address}, interrupts "
        f"{'on' if int(flags, 16) & _INTERRUPT_FLAG else 'off'}\n"
        for number, (address, flags, halted) in enumerate(states)
    )


def force_panic(qmp: Qmp) -> None:
    """On x86-64, even a kernel that spins with interrupts off then logs the stack of each CPU."""
    qmp.execute("inject-nmi")
    time.sleep(_ANSWER_SECONDS)
