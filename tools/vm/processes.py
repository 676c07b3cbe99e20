# SPDX-License-Identifier: MIT
"""Threads and child processes that end with npu-vm."""

import ctypes
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_PR_SET_PDEATHSIG = 1
# A child is signalled when the thread that started it ends, so other threads leave it to this.
_STARTER = ThreadPoolExecutor(1)


def in_background(work: Callable[[], None], delay: float = 0) -> threading.Timer:
    timer = threading.Timer(delay, work)
    timer.daemon = True
    timer.start()
    return timer


def own_environment() -> dict[str, str]:
    """For our programs, whose simulator must be the one beside them."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LD_")}


def start(
    command: Sequence[str | Path], stdout: int, descriptors: Sequence[int] = ()
) -> "subprocess.Popen[bytes]":
    prctl = ctypes.CDLL(None).prctl

    def popen() -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command,
            env=own_environment(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            pass_fds=descriptors,
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    if threading.current_thread() is threading.main_thread():
        return popen()
    return _STARTER.submit(popen).result()
