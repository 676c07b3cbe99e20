# SPDX-License-Identifier: MIT
"""npu-vm --in and --stop."""

import contextlib
import signal
import socket

from ..channel import Channel, Kind
from ..errors import VmError
from ..processes import in_background
from ..request import Request
from ..streams import Streams
from .place import Place


def _connect(place: Place, name: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(place.address)
    except (FileNotFoundError, ConnectionRefusedError) as error:
        place.pass_on_log()
        others = sorted({path.stem for path in place.folder.glob("*.socket")} - {name})
        advice = f"there is {', '.join(others)}" if others else f"`--start {name}` boots one"
        raise VmError(f"no guest called {name} is running; {advice}") from error
    return connection


def enter(name: str, request: Request, timeout: float | None) -> int:
    place = Place(name)
    connection = _connect(place, name)
    channel = Channel(connection)
    given_up: list[int] = []

    def abandon(number: int) -> None:
        """The daemon then kills the command."""
        given_up.append(number)
        connection.shutdown(socket.SHUT_RDWR)

    streams = Streams(channel, request.terminal, abandon)
    with contextlib.ExitStack() as cleanup:
        streams.catch_signals()
        signal.signal(signal.SIGALRM, lambda number, _: abandon(number))
        if timeout:
            cleanup.callback(in_background(lambda: abandon(signal.SIGALRM), timeout).cancel)
        channel.send(Kind.START, request.encode())
        while (message := channel.receive()) and message[0] not in (Kind.EXIT, Kind.FAILURE):
            if message[0] is Kind.READY:
                streams.begin(cleanup)
            streams.handle(*message)

    if given_up and given_up[0] == signal.SIGALRM:
        raise VmError(f"timed out after {timeout:g} s" if timeout else "timed out by SIGALRM")
    if given_up:
        return 128 + given_up[0]
    if message is None:
        place.pass_on_log()
        raise VmError(f"the guest {name} ended before the command had")
    if message[0] is Kind.FAILURE or streams.failure:
        raise VmError(streams.failure or message[1].decode(errors="replace"))
    return int(message[1])


def stop(name: str) -> int:
    place = Place(name)
    channel = Channel(_connect(place, name))
    channel.send(Kind.POWER_OFF)
    message = channel.receive()
    place.pass_on_log()
    return int(message[1]) if message and message[0] is Kind.EXIT else 1
