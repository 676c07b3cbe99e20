# SPDX-License-Identifier: MIT
"""npu-vm from its arguments to its exit status."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import TextIO

from . import accelerator, environment, initramfs, kernel, options, shares
from .errors import VmError, say
from .layout import Layout
from .machine import Machine
from .session import Session


def _firmware(layout: Layout, choice: str | None) -> Path | None:
    if choice == "none":
        return None
    if choice and not Path(choice).is_file():
        raise VmError(f"--firmware: there is no file {choice}")
    return Path(choice) if choice else layout.firmware


def _boot(machine: Machine, console: TextIO | None) -> Session:
    *first, last = accelerator.candidates(machine.options.accel)
    for name in first:
        session = Session(machine, name, console)
        session.run()
        if not session.unable_to_boot:
            return session
        say(f"{session.failure}; trying {last.upper()}")
    session = Session(machine, last, console)
    session.run()
    return session


def _killed(number: int, session: Session) -> int:
    """Like a shell, keep quiet about the signals that are everyday ways to end."""
    if number == signal.SIGKILL and session.log.ran_out_of_memory():
        say("the command was killed because the guest ran out of memory; raise --memory")
    elif number not in (signal.SIGINT, signal.SIGPIPE):
        say(f"the command was ended by signal {number} ({signal.strsignal(number)})")
    return 128 + number


def _run(layout: Layout, chosen: options.Options) -> int:
    variables = environment.choose(chosen)
    shared = shares.choose(layout, chosen, variables)
    firmware = _firmware(layout, chosen.firmware)
    guest = kernel.choose(layout, chosen)
    image = initramfs.build(layout, chosen, guest, firmware, shared, variables)
    machine = Machine(layout, chosen, guest, firmware, shared, image)
    with chosen.console.open("w") if chosen.console else contextlib.nullcontext() as console:
        session = _boot(machine, console)

    session.leftovers.deliver()
    if session.interrupted_by:
        return 128 + session.interrupted_by
    trouble = session.log.trouble()
    if session.status is not None and not trouble and not session.failure:
        if session.status:
            session.hints.give()
        return session.status if session.status >= 0 else _killed(-session.status, session)
    if report := session.log.report():
        say("the guest's kernel log:")
        sys.stderr.write(report)
    if session.last_seen:
        say("what the guest was doing:")
        sys.stderr.write(session.last_seen)
    reasons = [session.failure, trouble and f"the kernel reported: {trouble}"]
    raise VmError("; ".join(filter(None, reasons)))


def _open_standard_streams() -> None:
    """Otherwise a socket could take the place of a closed one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def main(layout: Layout, arguments: list[str]) -> int:
    _open_standard_streams()
    try:
        return _run(layout, options.parse(arguments))
    except VmError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1
