# SPDX-License-Identifier: MIT
"""A guest from its boot to npu-vm's exit status."""

import contextlib
import sys
from collections.abc import Callable, Sequence

from . import accelerator, streams
from .errors import VmError, say
from .launch import Launch
from .machine import Machine
from .session import Session


def _conclude(session: Session) -> int:
    session.leftovers.deliver()
    if session.interrupted_by:
        return 128 + session.interrupted_by
    trouble = session.log.trouble()
    if session.status is not None and not trouble and not session.failure:
        status, lines = streams.ending(session.status, session.log.ran_out_of_memory())
        for line in session.hints.lines(guess=True) + lines if status else ():
            say(line)
        return status
    if report := session.log.report():
        say("the guest's kernel log:")
        sys.stderr.write(report)
    if session.last_seen:
        say("what the guest was doing:")
        sys.stderr.write(session.last_seen)
    reasons = [session.failure, trouble and f"the kernel reported: {trouble}"]
    raise VmError("; ".join(filter(None, reasons)))


def run(
    machine: Machine,
    launch: Launch,
    more_ports: Sequence[str] = (),
    on_first_start: Callable[[Session], None] = lambda _: None,
) -> int:
    options = machine.options
    names = accelerator.candidates(options.accel, options.architecture)
    with options.console.open("w") if options.console else contextlib.nullcontext() as console:
        for name in names:
            session = Session(machine, launch, name, console, more_ports)
            session.run(on_first_start)
            if name == names[-1] or not session.unable_to_boot:
                break
            say(f"{session.failure}; trying {names[-1].upper()}")
    return _conclude(session)
