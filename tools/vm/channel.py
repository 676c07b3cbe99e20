# SPDX-License-Identifier: MIT
"""Messages on a virtio-serial port to the guest, or on a kept guest's socket."""

import contextlib
import enum
import signal
import socket
import struct
import threading

_HEADER = struct.Struct("<cI")
_MAX_SIZE = 1 << 24


class Kind(enum.Enum):
    """Kept equal to guest/channel.hpp. Numbers travel in decimal."""

    # From the guest
    HELLO = b"H"  # init runs
    READY = b"R"  # the driver is loaded; has a line "NAME ADDRESS" for each of its sections
    STDOUT = b"1"
    STDERR = b"2"
    WANT_INPUT = b"A"  # there is room for one INPUT
    REQUEST = b"Q"  # a ticket and npu-vm-ctl's argv, each word null-terminated
    PROCESSES = b"L"  # answers LIST_PROCESSES
    LEFTOVER = b"T"  # a scratch file's path, mode and offset, each null-terminated, and bytes
    EXIT = b"X"  # the command's status, or minus the signal that ended it
    FAILURE = b"F"  # why init cannot go on
    # From the host
    WELCOME = b"h"  # answers HELLO
    START = b"s"  # answers READY, with what launch.py makes; to a kept guest's socket, a Request
    INPUT = b"0"  # empty at the end of the input
    CLOSE_OUTPUT = b"c"  # nobody reads this descriptor any more
    SIGNAL = b"k"
    WINDOW_SIZE = b"w"
    REPLY = b"q"  # the ticket, a null, a status digit and a text
    LIST_PROCESSES = b"l"
    REBOOT = b"b"
    POWER_OFF = b"p"  # answers EXIT and FAILURE; to a kept guest's socket, stops it


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._sending = threading.RLock()

    def send(self, kind: Kind, data: bytes = b"") -> None:
        """For any thread. That QEMU has gone is left for receive() to report."""
        with self._sending, contextlib.suppress(OSError):
            self._connection.sendall(_HEADER.pack(kind.value, len(data)) + data)

    def receive(self) -> tuple[Kind, bytes] | None:
        """The next message, or None once QEMU has gone. Raises ValueError if it is none."""
        try:
            kind, size = _HEADER.unpack(self._reader.read(_HEADER.size))
            if size > _MAX_SIZE:
                raise ValueError
            data = self._reader.read(size)
            return (Kind(kind), data) if len(data) == size else None
        except (struct.error, ConnectionError):
            return None


def exit_status(data: bytes) -> int:
    """That of a Kind.EXIT. Raises ValueError if it is none."""
    if not -signal.NSIG < int(data) < 256:
        raise ValueError
    return int(data)


def take_message(received: bytearray) -> tuple[Kind, bytes] | None:
    """Removes the first message, if all of it is there. Raises ValueError if it is none."""
    if len(received) < _HEADER.size:
        return None
    kind, size = _HEADER.unpack_from(received)
    if size > _MAX_SIZE:
        raise ValueError("the guest sent a malformed message")
    if len(received) < (end := _HEADER.size + size):
        return None
    data = bytes(received[_HEADER.size : end])
    del received[:end]
    return Kind(kind), data


def drain(*ends: socket.socket) -> None:
    """Drop what a guest's last boot has left on its way, which may be half a message."""
    for end in ends:
        with contextlib.suppress(BlockingIOError):
            while end.recv(1 << 20, socket.MSG_DONTWAIT):
                pass
