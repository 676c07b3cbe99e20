# SPDX-License-Identifier: MIT
"""A client of QEMU's machine protocol."""

import json
import socket
import threading
from typing import Any

from .errors import VmError


class Qmp:
    """For any thread. Events are dropped."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._lock = threading.Lock()
        self._negotiated = False

    def execute(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        return self.send({"execute": command, "arguments": arguments or {}})

    def send(self, request: object) -> Any:
        """The value that a request returns."""
        with self._lock:
            try:
                if not self._negotiated:
                    self._exchange({"execute": "qmp_capabilities"})
                    self._negotiated = True
                return self._exchange(request)
            except ConnectionError as error:
                raise VmError("QEMU has exited") from error

    def _exchange(self, request: object) -> Any:
        self._stream.write(json.dumps(request).encode() + b"\n")
        self._stream.flush()
        for line in self._stream:
            reply = json.loads(line)
            if "error" in reply:
                raise VmError(reply["error"]["desc"])
            if "return" in reply:
                return reply["return"]
        raise ConnectionError
