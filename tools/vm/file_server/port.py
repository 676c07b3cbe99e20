# SPDX-License-Identifier: MIT
"""An export's server, on a thread of its own behind a virtio-serial port."""

import contextlib
import select
import socket
import threading

from ..channel import drain
from ..processes import in_background
from . import wire
from .folder import Folder
from .server import Server


class Port:
    def __init__(self, folder: Folder) -> None:
        self._ours, self.theirs = socket.socketpair()
        self._server = Server(folder)
        self._lock = threading.Lock()
        self._received = bytearray()
        self._unsent = bytearray()
        in_background(self._serve)

    def restart(self) -> None:
        with self._lock:
            drain(self._ours, self.theirs)
            self._received.clear()
            self._unsent.clear()

    def _serve(self) -> None:
        poller = select.poll()
        while True:
            poller.register(self._ours, select.POLLOUT if self._unsent else select.POLLIN)
            poller.poll()
            with self._lock, contextlib.suppress(BlockingIOError):
                if not self._unsent:
                    if not (data := self._ours.recv(wire.MAX_MESSAGE, socket.MSG_DONTWAIT)):
                        return
                    self._received += data
                while self._unsent or self._answer():
                    del self._unsent[: self._ours.send(self._unsent, socket.MSG_DONTWAIT)]

    def _answer(self) -> bool:
        if len(self._received) < wire.HEADER.size:
            return False
        size = wire.HEADER.unpack_from(self._received)[0]
        if not wire.HEADER.size <= size <= wire.MAX_MESSAGE:
            self._received.clear()
        elif len(self._received) >= size:
            self._unsent += self._server.answer(bytes(self._received[:size]))
            del self._received[:size]
        return bool(self._unsent)
