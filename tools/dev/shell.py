# SPDX-License-Identifier: MIT
"""Messages, errors and child processes."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

Command = Sequence[str | Path]
Environment = Mapping[str, str]

JOBS = len(os.sched_getaffinity(0))
_NINJA_PROGRESS = re.compile(r"\[\d+/\d+\]")
_LINES_SHOWN_ON_FAILURE = 60


class DevError(Exception):
    """A failure whose message tells the user what happened and what to do."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


@contextlib.contextmanager
def _started(
    command: Command, cwd: Path | None, env: Environment | None, **streams: int
) -> Iterator["subprocess.Popen[str]"]:
    """Start a child, and end it if we are interrupted, so that it never outlives a lock."""
    try:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=streams.get("stdin"),
            stdout=streams.get("stdout"),
            stderr=streams.get("stderr"),
            text=True,
            errors="replace",
        )
    except FileNotFoundError as error:
        raise DevError(f"cannot run {command[0]}: {error.strerror}") from error
    with child:
        try:
            yield child
        except BaseException:
            child.terminate()
            child.wait()
            raise


def _failure(command: Command, status: int, output: str) -> DevError:
    words = shlex.join(str(word) for word in command)
    return DevError(f"`{words}` failed with status {status}:\n{output.rstrip()}")


def call(command: Command, *, cwd: Path | None = None, env: Environment | None = None) -> int:
    """Run a command on the user's own streams, and return its status."""
    with _started(command, cwd, env) as child:
        return child.wait()


def attempt(
    command: Command, *, cwd: Path | None = None, env: Environment | None = None
) -> "subprocess.CompletedProcess[str]":
    """Run a command that may fail, and return its status and output."""
    pipe = subprocess.PIPE
    with _started(command, cwd, env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as child:
        stdout, stderr = child.communicate()
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)


def output(command: Command, *, cwd: Path | None = None, env: Environment | None = None) -> str:
    """Run a short command that must succeed, and return what it printed."""
    result = attempt(command, cwd=cwd, env=env)
    if result.returncode != 0:
        raise _failure(command, result.returncode, result.stdout + result.stderr)
    return result.stdout


def step(
    title: str,
    command: Command,
    *,
    cwd: Path | None = None,
    env: Environment | None = None,
    quiet_seconds: float = 0,
) -> None:
    """Run a long command that must succeed, showing its progress in place of its output."""
    announced = not quiet_seconds
    if announced:
        say(title)
    on_terminal = sys.stderr.isatty()
    interval = 0.2 if on_terminal else 30.0
    start = shown = time.monotonic()
    tail: deque[str] = deque(maxlen=_LINES_SHOWN_ON_FAILURE)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with _started(command, cwd, env, **streams) as child:
        for line in child.stdout or ():
            count = _NINJA_PROGRESS.match(line)
            if not count:
                tail.append(line)
            now = time.monotonic()
            if not announced and now - start >= quiet_seconds:
                announced = True
                say(title)
            if announced and now - shown >= interval and line.strip():
                shown = now
                text = count.group() if count else " ".join(line.split())[:56]
                status = f"     {duration(now - start)}  {text}"
                sys.stderr.write(f"\r\033[K{status}" if on_terminal else f"{status}\n")
                sys.stderr.flush()
    if on_terminal:
        sys.stderr.write("\r\033[K")
    if child.returncode != 0:
        raise _failure(command, child.returncode, "".join(tail))


def run_main(main: Callable[[], int]) -> NoReturn:
    """Run a program's body, and turn its failure into a message and a status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (DevError, OSError) as error:
        say(f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        say("interrupted; the same command carries on from here")
        sys.exit(130)
