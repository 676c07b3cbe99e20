# SPDX-License-Identifier: MIT
"""The caller's streams, terminal and signals, joined to one command in a guest."""

import contextlib
import os
import select
import signal
import threading
from collections.abc import Callable

from . import terminal
from .channel import Channel, Kind
from .processes import in_background

_FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_INPUT_CHUNK = 32768


class Streams:
    def __init__(self, channel: Channel, interactive: bool, abandon: Callable[[int], None]) -> None:
        """`abandon` is called with a signal that cannot wait for the command."""
        self.running = False
        self.failure: str | None = None
        self._channel = channel
        self._interactive = interactive
        self._abandon = abandon
        self._begun = False
        self._signalled = False
        self._input_wanted = threading.Event()

    def catch_signals(self) -> None:
        for number in _FORWARDED_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, _: self._on_signal(number))

    def begin(self, cleanup: contextlib.ExitStack) -> None:
        """The command has started, or has started again."""
        self.running = True
        if self._interactive:
            self._send_window_size()
        if self._begun:
            return
        self._begun = True
        if self._interactive:
            cleanup.enter_context(terminal.raw())
            signal.signal(signal.SIGWINCH, lambda *_: in_background(self._send_window_size))
        in_background(self._pump_input)

    def handle(self, kind: Kind, data: bytes) -> None:
        """Ignores the messages that are not about the streams."""
        if kind in (Kind.STDOUT, Kind.STDERR):
            self._write_output(int(kind.value), data)
        elif kind is Kind.WANT_INPUT:
            self._input_wanted.set()

    def _send_window_size(self) -> None:
        self._channel.send(Kind.WINDOW_SIZE, terminal.window_size())

    def _pump_input(self) -> None:
        while self._input_wanted.wait():
            self._input_wanted.clear()
            data = _read_input()
            if self._interactive and terminal.ESCAPE in data:
                self._abandon(signal.SIGINT)
            self._channel.send(Kind.INPUT, data)

    def _write_output(self, descriptor: int, data: bytes) -> None:
        try:
            while data:
                select.select([], [descriptor], [])
                with contextlib.suppress(BlockingIOError):
                    data = data[os.write(descriptor, data) :]
        except OSError as error:
            self._channel.send(Kind.CLOSE_OUTPUT, str(descriptor).encode())
            if not isinstance(error, BrokenPipeError):
                self.failure = f"cannot write the command's output: {error.strerror}"

    def _on_signal(self, number: int) -> None:
        if self.running and not self._signalled:
            self._signalled = True
            in_background(lambda: self._channel.send(Kind.SIGNAL, b"%d" % number))
        else:
            self._abandon(number)


def _read_input() -> bytes:
    """Empty at the end, and if there is no stdin that we may read."""
    with contextlib.suppress(OSError):
        if os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp():
            return b""
        select.select([0], [], [])
        return os.read(0, _INPUT_CHUNK)
    return b""


def ending(status: int, out_of_memory: bool) -> tuple[int, list[str]]:
    """Our exit status for a command's, and what to say. Like a shell, we keep quiet about the
    signals that are everyday ways to end."""
    if status >= 0:
        return status, []
    if -status == signal.SIGKILL and out_of_memory:
        lines = ["the command was killed because the guest ran out of memory; raise --memory"]
    elif -status not in (signal.SIGINT, signal.SIGPIPE):
        lines = [f"the command was ended by signal {-status} ({signal.strsignal(-status)})"]
    else:
        lines = []
    return 128 - status, lines
