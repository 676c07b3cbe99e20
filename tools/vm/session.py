# SPDX-License-Identifier: MIT
"""One life of QEMU: the host's side of the conversation with the guest's init."""

import contextlib
import os
import queue
import select
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from typing import TextIO

from . import debugger, terminal, time_limit
from .channel import Channel, Kind
from .control import Control
from .errors import VmError, say
from .hints import Hints
from .kernel_log import KernelLog
from .leftovers import Leftovers
from .machine import Machine, Qemu
from .qmp import Qmp
from .symbols import Symbols

_FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_KVM_BOOT_SECONDS = 40
_MONITOR_SECONDS = 15
_INQUEST_SECONDS = 60
_INPUT_CHUNK = 32768


def _in_background(work: Callable[[], None], delay: float = 0) -> threading.Timer:
    timer = threading.Timer(delay, work)
    timer.daemon = True
    timer.start()
    return timer


class Session:
    def __init__(self, machine: Machine, accelerator: str, console: TextIO | None) -> None:
        self.status: int | None = None  # the command's, or minus the signal that ended it
        self.failure: str | None = None  # why the guest did not see the command through
        self.last_seen = ""  # what a guest that timed out was doing
        self.interrupted_by: int | None = None  # a signal that could not wait for the command
        self.unable_to_boot = False  # so another accelerator is worth a try
        self.hints = Hints(machine.shares.view)
        self.leftovers = Leftovers(machine.options.command)

        self._machine = machine
        self._accelerator = accelerator
        self._qemu = Qemu(machine, accelerator)
        symbols = Symbols(machine.kernel.driver, machine.firmware)
        self.log = KernelLog(self._qemu.console, console, symbols)
        self._channel = Channel(self._qemu.channel)
        self._qmp = Qmp(self._qemu.qmp)
        self._control = Control(self._channel, self._qmp, machine.options)
        self._interactive = terminal.is_interactive()
        self._greeted = False
        self._boots = 0
        self._running = False
        self._signalled = False
        self._input_wanted = threading.Event()
        self._processes: queue.Queue[str] = queue.Queue()
        self._cleanup = contextlib.ExitStack()

    def run(self) -> None:
        """Return when QEMU has exited."""
        with self._cleanup:
            self._cleanup.callback(self._stop_qemu)
            for number in _FORWARDED_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda number, _: self._on_signal(number))
            signal.signal(signal.SIGALRM, lambda *_: self._time_out_after(0, "by SIGALRM"))
            if timeout := self._machine.options.timeout:
                self._time_out_after(timeout, f"after {timeout:g} s")
            if self._accelerator == "kvm":
                _in_background(self._watch_kvm)
            self._converse()
            qemu_status = self._qemu.process.wait()
        if self.status is None and self.failure is None:
            stopped = (
                f"QEMU ended with status {qemu_status}" if qemu_status else "the guest stopped"
            )
            self.failure = f"{stopped} before the command had {'ended' if self._boots else 'begun'}"
            self.unable_to_boot = not self._greeted and not self.interrupted_by
        elif qemu_status and self.failure is None:
            self.failure = f"QEMU ended with status {qemu_status}"

    def _converse(self) -> None:
        try:
            while message := self._channel.receive():
                self._handle(*message)
        except (ValueError, OverflowError):
            self.failure = self.failure or "the guest sent a malformed message"
            self._qemu.process.kill()

    def _stop_qemu(self) -> None:
        self._qemu.process.kill()
        self._qemu.process.wait()
        self.log.finish()

    def _handle(self, kind: Kind, data: bytes) -> None:
        match kind:
            case Kind.HELLO:
                self._greeted, self._running = True, False
                # Only a reboot that npu-vm-ctl asked for starts the command again.
                self._qmp.execute("set-action", {"reboot": "shutdown"})
            case Kind.READY:
                self._start(data.decode())
            case Kind.STDOUT | Kind.STDERR:
                self.hints.note_output(data)
                self._write_output(int(kind.value), data)
            case Kind.WANT_INPUT:
                self._input_wanted.set()
            case Kind.REQUEST:
                _in_background(lambda: self._control.serve(data))
            case Kind.PROCESSES:
                self._processes.put(data.decode(errors="replace"))
            case Kind.LEFTOVER:
                self._keep(data)
            case Kind.EXIT:
                if not -signal.NSIG < int(data) < 256:
                    raise ValueError
                self.status = int(data)
                if self.status:
                    with contextlib.suppress(VmError):
                        self.hints.note_refusals(self._qmp)
                self._channel.send(Kind.POWER_OFF)
            case Kind.FAILURE:
                self.failure = data.decode(errors="replace")
                self._channel.send(Kind.POWER_OFF)

    def _keep(self, leftover: bytes) -> None:
        try:
            self.leftovers.receive(leftover)
        except OSError as error:
            self.failure = f"cannot keep what the guest left in /tmp: {error.strerror}"

    def _start(self, sections: str) -> None:
        self._boots += 1
        if port := self._machine.options.gdb:
            self._wait_for_gdb(port, sections)
        self._channel.send(Kind.START, str(self._boots).encode())
        self._running = True
        if self._interactive:
            self._send_window_size()
        if self._boots > 1:
            return
        if self._interactive:
            self._cleanup.enter_context(terminal.raw())
            signal.signal(signal.SIGWINCH, lambda *_: _in_background(self._send_window_size))
        _in_background(self._pump_input)

    def _wait_for_gdb(self, port: int, sections: str) -> None:
        script = self._cleanup.enter_context(
            tempfile.NamedTemporaryFile("w", prefix="npu-vm-", suffix=".gdb")  # noqa: SIM115
        )
        script.write(debugger.script(self._machine.kernel, port, sections))
        script.flush()
        self._qmp.execute("stop")
        say(f"the guest waits for `continue` in: gdb -x {script.name}")

    def _send_window_size(self) -> None:
        self._channel.send(Kind.WINDOW_SIZE, terminal.window_size())

    def _pump_input(self) -> None:
        while self._input_wanted.wait():
            self._input_wanted.clear()
            data = _read_input()
            if self._interactive and terminal.ESCAPE in data:
                self._abandon(signal.SIGINT)
            self._channel.send(Kind.INPUT, data)

    def _write_output(self, descriptor: int, data: bytes) -> None:
        try:
            while data:
                select.select([], [descriptor], [])
                with contextlib.suppress(BlockingIOError):
                    data = data[os.write(descriptor, data) :]
        except OSError as error:
            self._channel.send(Kind.CLOSE_OUTPUT, str(descriptor).encode())
            if not isinstance(error, BrokenPipeError):
                self.failure = f"cannot write the command's output: {error.strerror}"

    def _on_signal(self, number: int) -> None:
        if self._running and not self._signalled:
            self._signalled = True
            _in_background(lambda: self._channel.send(Kind.SIGNAL, b"%d" % number))
        else:
            self._abandon(number)

    def _abandon(self, number: int) -> None:
        self.interrupted_by = number
        self._qemu.process.kill()

    def _watch_kvm(self) -> None:
        """QEMU does not exit when KVM fails, but stops the guest; or KVM may only crawl."""
        deadline = time.monotonic() + _KVM_BOOT_SECONDS
        with contextlib.suppress(VmError):
            while (state := self._qmp.execute("query-status")["status"]) != "internal-error":
                if state != "running":
                    deadline = time.monotonic() + _KVM_BOOT_SECONDS
                elif not self._greeted and time.monotonic() > deadline:
                    break
                time.sleep(2)
            self.failure = "KVM cannot run the guest on this host (--accel tcg does without it)"
            self.unable_to_boot = self._boots == 0
            self._qemu.process.kill()

    def _time_out_after(self, seconds: float, when: str) -> None:
        timer = _in_background(lambda: self._time_out(f"timed out {when}"), seconds)
        self._cleanup.callback(timer.cancel)

    def _time_out(self, failure: str) -> None:
        self.failure = f"{failure}, and QEMU itself does not answer"
        watchdog = _in_background(self._qemu.process.kill, delay=_MONITOR_SECONDS)
        with contextlib.suppress(VmError, OSError):
            processors = time_limit.processors(self._qmp)
            self.failure = failure
            watchdog.cancel()
            _in_background(self._qemu.process.kill, delay=_INQUEST_SECONDS)
            time_limit.list_blocked_tasks(self._qemu, self._qmp)
            if self._running and self.status is None:
                if (processes := time_limit.processes(self._channel, self._processes)) is None:
                    self.failure = f"{failure}, and the guest does not answer"
                    self.last_seen = processors
                    time_limit.force_panic(self._qmp)
                else:
                    self.last_seen = processes
        self._qemu.process.kill()


def _read_input() -> bytes:
    """Empty at the end, and if there is no stdin that we may read."""
    with contextlib.suppress(OSError):
        if os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp():
            return b""
        select.select([0], [], [])
        return os.read(0, _INPUT_CHUNK)
    return b""
