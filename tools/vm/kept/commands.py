# SPDX-License-Identifier: MIT
"""Runs each client's command through a port of its own, so that a slow reader delays no other."""

import os
import queue
import socket
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .. import launch, shares, streams
from ..channel import Channel, Kind
from ..errors import VmError
from ..hints import Hints
from ..request import Request
from ..session import Session
from .port import Client, Port

PORTS = [f"npu-vm-command{number}" for number in range(8)]


class Commands:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._free: queue.LifoQueue[Port] = queue.LifoQueue()
        self._preparing = threading.Lock()
        self._changes = 0
        self._ports = [Port(*ends) for ends in session.qemu.ports]
        for port in self._ports:
            self._free.put(port)
            session.on_boot.append(port.restart)

    def await_guest(self) -> None:
        for port in self._ports:
            port.await_keeper()

    def run(self, connection: socket.socket, channel: Channel, request: Request) -> None:
        """Waits for a free port. If the guest ends meanwhile, the client is left to hear why."""
        client = Client(connection, channel, request)
        port = self._free.get()
        try:
            ending = Kind.EXIT, b"%d" % self._run(client, port)
        except (VmError, OSError, ValueError) as error:
            ending = Kind.FAILURE, os.fsencode(str(error))
        channel.send(*ending)
        self._free.put(port)

    def _prepare(self, client: Client) -> Callable[[], bytes]:
        """Show the guest what the command needs. Returns what makes the data of Kind.START."""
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
            self._changes += session.qemu.exports.refresh(session.qmp)
            in_scratch = [path for path in shared.view.in_scratch() if not shared.is_writable(path)]
        session.leftovers.expect(command.command)
        kernel = session.machine.kernel.kind
        return lambda: command.encode(kernel, session.boots, self._changes, in_scratch)

    def _run(self, client: Client, port: Port) -> int:
        session = self._session
        port.await_keeper()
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
