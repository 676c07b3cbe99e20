# SPDX-License-Identifier: MIT
"""Joins a client to one of the keeper's ports (guest/keeper.hpp), for one command."""

import contextlib
import os
import select
import signal
import socket
import threading
from collections.abc import Callable

from ..channel import Channel, Kind, drain, exit_status, take_message
from ..errors import VmError
from ..hints import Hints
from ..processes import in_background
from ..request import Request

_OF_THE_STREAMS = (Kind.INPUT, Kind.CLOSE_OUTPUT, Kind.SIGNAL, Kind.WINDOW_SIZE)


class Client:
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


class Port:
    def __init__(self, ours: socket.socket, theirs: socket.socket) -> None:
        self._ours, self._theirs = ours, theirs
        self._channel = Channel(ours)
        self._lock = threading.Lock()
        self._received = bytearray()
        self._greeted = False  # by this boot's keeper
        self._client: Client | None = None  # whose command runs in this boot

    def restart(self) -> None:
        with self._lock:
            drain(self._ours, self._theirs)
            self._received.clear()
            self._greeted, self._client = False, None

    def await_keeper(self) -> None:
        while not self._greeted:
            self._receive()

    def run(self, start: Callable[[], bytes], client: Client, hints: Hints) -> int:
        """Nothing is read ahead, so a client that does not read holds up its own command."""
        while True:
            self.await_keeper()
            with self._lock:
                if self._greeted:
                    self._channel.send(Kind.START, start())
                    self._client = client
                    break
        try:
            in_background(lambda: self._forward(client))
            client.channel.send(Kind.READY)
            while True:
                match self._receive():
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
            with self._lock:
                self._client = None

    def _receive(self) -> tuple[Kind, bytes]:
        poller = select.poll()
        poller.register(self._ours, select.POLLIN)
        while True:
            with self._lock, contextlib.suppress(BlockingIOError):
                while not (message := take_message(self._received)):
                    self._received += self._ours.recv(1 << 17, socket.MSG_DONTWAIT)
                self._greeted |= message[0] is Kind.HELLO
                return message
            poller.poll()

    def _forward(self, client: Client) -> None:
        """A command does not outlive its client, and hears nothing from an earlier one."""

        def send(kind: Kind, data: bytes) -> None:
            with self._lock:
                if self._client is client:
                    self._channel.send(kind, data)

        while message := client.channel.receive():
            if message[0] in _OF_THE_STREAMS:
                send(*message)
        send(Kind.SIGNAL, b"%d" % signal.SIGKILL)
