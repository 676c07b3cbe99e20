# SPDX-License-Identifier: MIT
"""Runs each client's command through a port of its own, so that a slow reader delays no other."""

import contextlib
import functools
import os
import queue
import select
import signal
import socket
import threading
from dataclasses import replace
from pathlib import Path

from .. import launch, shares, streams
from ..channel import Channel, Kind, exit_status
from ..errors import VmError
from ..hints import Hints
from ..processes import in_background
from ..request import Request
from ..session import Session

PORTS = [f"npu-vm-command{number}" for number in range(8)]
_OF_THE_STREAMS = (Kind.INPUT, Kind.CLOSE_OUTPUT, Kind.SIGNAL, Kind.WINDOW_SIZE)


class _Client:
    """One `npu-vm --in`, from its request to its status."""

    def __init__(self, connection: socket.socket, channel: Channel, request: Request) -> None:
        self.connection = connection
        self.channel = channel
        self.request = request

    def say(self, line: str) -> None:
        self.channel.send(Kind.STDERR, os.fsencode(f"npu-vm: {line}\n"))

    def has_left(self) -> bool:
        poller = select.poll()
        poller.register(self.connection, select.POLLRDHUP)
        return bool(poller.poll(0))


class _Port:
    """Our end of one of the keeper's ports (guest/keeper.hpp)."""

    def __init__(self, end: socket.socket) -> None:
        self._channel = Channel(end)
        self._boot = 0
        # One at a time, so that a client which does not read holds up its command.
        self._messages: queue.Queue[tuple[Kind, bytes]] = queue.Queue(1)
        self._greeted = threading.Condition()
        self._client: _Client | None = None
        self._sending = threading.Lock()

    def listen(self, session: Session) -> None:
        """Until the guest ends, or sends nonsense."""
        with contextlib.suppress(ValueError):
            while message := self._channel.receive():
                if self._client:
                    self._messages.put(message)
                if message[0] is Kind.HELLO:
                    with self._greeted:
                        self._boot = session.greetings
                        self._greeted.notify_all()
            return
        session.failure = "the guest sent a malformed message"
        session.qemu.process.kill()

    def await_boot(self, number: int) -> None:
        with self._greeted:
            self._greeted.wait_for(lambda: self._boot >= number)

    def run(self, start: bytes, client: _Client, hints: Hints) -> int:
        self._messages, self._client = queue.Queue(1), client
        try:
            self._channel.send(Kind.START, start)
            in_background(lambda: self._forward(client))
            client.channel.send(Kind.READY)
            while True:
                match self._messages.get():
                    case Kind.EXIT, data:
                        return exit_status(data)
                    case Kind.FAILURE, data:
                        raise VmError(data.decode(errors="replace"))
                    case Kind.HELLO, _:
                        raise VmError("the guest restarted before the command had ended")
                    case (Kind.STDOUT | Kind.STDERR | Kind.WANT_INPUT) as kind, data:
                        hints.note_output(data)
                        client.channel.send(kind, data)
        finally:
            with self._sending:
                self._client = None

    def _forward(self, client: _Client) -> None:
        """A command does not outlive its client, and hears nothing from an earlier one."""

        def send(kind: Kind, data: bytes) -> None:
            with self._sending:
                if self._client is client:
                    self._channel.send(kind, data)

        while message := client.channel.receive():
            if message[0] in _OF_THE_STREAMS:
                send(*message)
        send(Kind.SIGNAL, b"%d" % signal.SIGKILL)


class Commands:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._free: queue.LifoQueue[_Port] = queue.LifoQueue()
        self._preparing = threading.Lock()
        self._ports = [_Port(end) for end in session.qemu.ports]
        for port in self._ports:
            self._free.put(port)
            in_background(functools.partial(port.listen, session))

    def await_guest(self) -> None:
        for port in self._ports:
            port.await_boot(1)

    def run(self, connection: socket.socket, channel: Channel, request: Request) -> None:
        """Waits for a free port. If the guest ends meanwhile, the client is left to hear why."""
        client = _Client(connection, channel, request)
        port = self._free.get()
        try:
            ending = Kind.EXIT, b"%d" % self._run(client, port)
        except (VmError, OSError, ValueError) as error:
            ending = Kind.FAILURE, os.fsencode(str(error))
        channel.send(*ending)
        self._free.put(port)

    def _prepare(self, client: _Client) -> bytes:
        """Show the guest what the command needs. Returns the data of Kind.START."""
        session, options = self._session, self._session.machine.options
        shared, request = session.machine.shares, client.request
        request = replace(
            request,
            env=options.env + request.env,
            env_all=options.env_all or request.env_all,
            root=options.root or request.root,
        )
        command = launch.prepare(request, options)
        with self._preparing:
            os.chdir(request.folder)
            try:
                shares.add_needs(shared.view, request, command.command, command.variables)
            finally:
                os.chdir("/")
            folder = Path(request.folder)
            if not shared.is_writable(folder):
                is_shown = shared.view.infer(folder)
                shared.view.lead_to(folder)
                state = "read-only" if is_shown else "not shared"
                client.say(
                    f"{folder} is {state}, since the guest was started without `--rw` for it"
                )
            stale = session.qemu.exports.refresh(session.qmp)
        session.leftovers.expect(command.command)
        return command.encode(session.machine.kernel.kind, session.boots, stale)

    def _run(self, client: _Client, port: _Port) -> int:
        session = self._session
        port.await_boot(session.greetings)
        since, hints = session.log.count(), Hints(session.machine.shares.view)
        if client.has_left():
            raise VmError("the client has left")
        status = port.run(self._prepare(client), client, hints)

        if trouble := session.log.trouble(since):
            client.say(f"the guest's kernel log:\n{session.log.report(since).rstrip()}")
            raise VmError(f"the kernel reported: {trouble}")
        status, lines = streams.ending(status, session.log.ran_out_of_memory(since))
        if status:
            hints.refused = session.qemu.exports.refused(session.qmp)
            for line in hints.lines(guess=False) + lines:
                client.say(line)
        return status
