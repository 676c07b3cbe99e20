# SPDX-License-Identifier: MIT
"""Ctrl-C and Python's exit. plugins/torch/threads.cpp is the other half."""

import contextlib
import threading
import time

import torch

_SECONDS_FOR_THREADS = 2


def handle_signals() -> None:
    """Python runs the handlers of pending signals whenever its main thread enters a function."""


def end_thread() -> None:
    raise SystemExit


def finish() -> None:
    """Python aborts if a daemon thread returns from PyTorch during its exit, so those that use the
    device end first. Nor may a job still run while the process takes its libraries apart.
    """
    users = torch.ops.npu_stack.dismiss()
    deadline = time.monotonic() + _SECONDS_FOR_THREADS
    for thread in threading.enumerate():
        if thread.native_id in users and thread is not threading.current_thread():
            # PyTorch's own threads cannot be joined.
            with contextlib.suppress(AssertionError, RuntimeError):
                thread.join(max(deadline - time.monotonic(), 0))
    with contextlib.suppress(RuntimeError):
        torch.ops.npu_stack.cancel()
        torch.accelerator.synchronize()
