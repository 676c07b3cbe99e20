# SPDX-License-Identifier: MIT
"""Where a kept guest's socket, lock and log are: in a folder that only their owner can enter."""

import contextlib
import os
import stat
import sys
from pathlib import Path

from ..errors import VmError


def _folder() -> Path:
    """Not under XDG_RUNTIME_DIR or TMPDIR, which differ between one user's shells and jobs."""
    folder = Path(os.environ.get("NPU_VM_GUESTS") or f"/tmp/npu-vm-guests-{os.getuid()}").absolute()
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise VmError(f"{folder} is not yours alone; remove it, or name another in NPU_VM_GUESTS")
    return folder


class Place:
    def __init__(self, name: str) -> None:
        self.folder = _folder()
        self.socket = self.folder / f"{name}.socket"
        self.lock = self.folder / f"{name}.lock"
        # What the daemon and QEMU have said, and nobody has read.
        self.log = self.folder / f"{name}.log"
        # A socket's address is short, whatever the folder's path is.
        self.address = f"/proc/self/fd/{os.open(self.folder, os.O_PATH)}/{self.socket.name}"

    def pass_on_log(self) -> None:
        with contextlib.suppress(FileNotFoundError), self.log.open("rb+") as log:
            text = log.read()
            log.truncate(0)
            sys.stderr.buffer.write(text)
            sys.stderr.flush()
