# SPDX-License-Identifier: MIT
"""npu-vm --start: a process of its own that runs the guest, and takes its owner's requests."""

import contextlib
import fcntl
import functools
import os
import signal
import socket
import struct
import sys
import threading
from dataclasses import replace
from typing import NoReturn

from .. import initramfs, launch, machine, request, run
from ..channel import Channel, Kind
from ..errors import VmError, status_of
from ..layout import Layout
from ..options import Options
from ..processes import in_background
from ..session import Session
from .commands import PORTS, Commands
from .place import Place

_STOP_SECONDS = 120
_CREDENTIALS = struct.Struct("iII")


class _Daemon:
    def __init__(self, place: Place, starter: socket.socket) -> None:
        self._place = place
        self._main_thread = threading.get_ident()
        # Each is told our status when we end. The starter is among them until the guest is up.
        self._waiting = [Channel(starter)]

    def run(self, guest: machine.Machine, keeper: launch.Launch, lock: int) -> NoReturn:
        status = 1
        try:
            status = status_of(lambda: run.run(guest, keeper, PORTS, self._on_start))
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        self._place.socket.unlink(missing_ok=True)
        os.close(lock)
        for channel in self._waiting:
            channel.send(Kind.EXIT, b"%d" % status)
        os._exit(status)

    def _on_start(self, session: Session) -> None:
        self._place.socket.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(self._place.address)
        listener.listen(socket.SOMAXCONN)
        os.chdir("/")
        in_background(lambda: self._accept(listener, Commands(session)))

    def _accept(self, listener: socket.socket, commands: Commands) -> None:
        commands.await_guest()
        self._waiting.pop().send(Kind.READY)
        while True:
            in_background(functools.partial(self._serve, listener.accept()[0], commands))

    def _serve(self, connection: socket.socket, commands: Commands) -> None:
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        channel = Channel(connection)
        if _CREDENTIALS.unpack(peer)[1] != os.getuid():
            channel.send(Kind.FAILURE, b"that guest is another user's")
            return
        match channel.receive():
            case Kind.START, data:
                commands.run(connection, channel, request.decode(data))
            case Kind.POWER_OFF, _:
                self._waiting.append(channel)
                # The first signal goes to the keeper, and a second ends a guest that is stuck.
                stop = functools.partial(signal.pthread_kill, self._main_thread, signal.SIGTERM)
                if len(self._waiting) == 1:
                    stop()
                    in_background(stop, _STOP_SECONDS)


def _take_lock(place: Place, name: str) -> int:
    lock = os.open(place.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise VmError(
            f"a guest called {name} is already running; `--stop {name}` ends it"
        ) from error
    return lock


def _detach(place: Place) -> None:
    """Whoever waits for the end of the caller's output must not wait for us."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log = os.open(place.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
        os.dup2(source, target)
    # Python's own are not inheritable, so the rest came from the caller.
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                os.close(descriptor)


def start(name: str, layout: Layout, options: Options, wanted: request.Request) -> int:
    place = Place(name)
    lock = _take_lock(place, name)
    guest = machine.assemble(layout, options, launch.prepare(wanted, options))
    as_root = replace(wanted, folder="/", root=True, terminal=False, terminal_stderr=False)
    keeper = launch.Launch(as_root, [initramfs.KEEPER, *PORTS], {})

    ours, theirs = socket.socketpair()
    if (daemon := os.fork()) == 0:
        ours.close()
        _detach(place)
        _Daemon(place, theirs).run(guest, keeper, lock)
    theirs.close()
    os.close(lock)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: os.kill(daemon, signal.SIGTERM))
    message = Channel(ours).receive()
    place.pass_on_log()
    return 0 if message and message[0] is Kind.READY else 1
