# SPDX-License-Identifier: MIT
"""One life of QEMU: the host's side of the conversation with the guest's init."""

import contextlib
import queue
import signal
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from . import debugger, time_limit
from .architecture import X86_64
from .channel import Channel, Kind, exit_status
from .control import Control
from .errors import VmError, say
from .hints import Hints
from .kernel_log import KernelLog
from .launch import Launch
from .leftovers import Leftovers
from .machine import Machine
from .processes import in_background
from .qemu import Qemu
from .qmp import Qmp
from .streams import Streams
from .symbols import Symbols

_KVM_BOOT_SECONDS = 40
_MONITOR_SECONDS = 15
_INQUEST_SECONDS = 60


class Session:
    def __init__(
        self,
        machine: Machine,
        launch: Launch,
        accelerator: str,
        console: TextIO | None,
        more_ports: Sequence[str],
    ) -> None:
        self.status: int | None = None  # the command's, or minus the signal that ended it
        self.failure: str | None = None  # why the guest did not see the command through
        self.last_seen = ""  # what a guest that timed out was doing
        self.interrupted_by: int | None = None  # a signal that could not wait for the command
        self.unable_to_boot = False  # so another accelerator is worth a try
        self.boots = 0  # that have got as far as the command
        self.hints = Hints(machine.shares.view)
        self.leftovers = Leftovers(launch.command)

        self.machine = machine
        self.qemu = Qemu(machine, accelerator, more_ports)
        self.qmp = Qmp(self.qemu.qmp)
        binutils = machine.options.architecture.binutils
        symbols = Symbols(machine.kernel.driver, machine.firmware, binutils)
        self.log = KernelLog(self.qemu.console, console, symbols)
        self.on_boot: list[Callable[[], None]] = [self.qemu.exports.restart]
        self._greeted = False
        self._launch = launch
        self._accelerator = accelerator
        self._channel = Channel(self.qemu.channel)
        self._control = Control(self._channel, self.qmp, self.qemu.devices, machine)
        self._streams = Streams(self._channel, launch.request.terminal, self._abandon)
        self._processes: queue.Queue[str] = queue.Queue()
        self._cleanup = contextlib.ExitStack()

    def run(self, on_first_start: Callable[["Session"], None]) -> None:
        """Return when QEMU has exited."""
        with self._cleanup:
            self._cleanup.callback(self._stop_qemu)
            self._streams.catch_signals()
            signal.signal(signal.SIGALRM, lambda *_: self._time_out_after(0, "by SIGALRM"))
            if timeout := self.machine.options.timeout:
                self._time_out_after(timeout, f"after {timeout:g} s")
            if self._accelerator == "kvm":
                in_background(self._watch_kvm)
            self._converse(on_first_start)
            qemu_status = self.qemu.process.wait()
        self.failure = self.failure or self._streams.failure
        if self.status is None and self.failure is None:
            stopped = (
                f"QEMU ended with status {qemu_status}" if qemu_status else "the guest stopped"
            )
            self.failure = f"{stopped} before the command had {'ended' if self.boots else 'begun'}"
            self.unable_to_boot = not self._greeted and not self.interrupted_by
        elif qemu_status and self.failure is None:
            self.failure = f"QEMU ended with status {qemu_status}"

    def _converse(self, on_first_start: Callable[["Session"], None]) -> None:
        try:
            while message := self._channel.receive():
                self._handle(*message)
                if message[0] is Kind.READY and self.boots == 1:
                    on_first_start(self)
        except (ValueError, OverflowError):
            self.failure = self.failure or "the guest sent a malformed message"
            self.qemu.process.kill()

    def _stop_qemu(self) -> None:
        self.qemu.stop()
        self.log.finish()

    def _handle(self, kind: Kind, data: bytes) -> None:
        self._streams.handle(kind, data)
        match kind:
            case Kind.HELLO:
                self._greeted = True
                self._streams.running = False
                # Only a reboot that npu-vm-ctl asked for starts the command again.
                self.qmp.execute("set-action", {"reboot": "shutdown"})
                for restart in self.on_boot:
                    restart()
                self._channel.send(Kind.WELCOME)
            case Kind.READY:
                self._start(data.decode())
            case Kind.STDOUT | Kind.STDERR:
                self.hints.note_output(data)
            case Kind.REQUEST:
                in_background(lambda: self._control.serve(data))
            case Kind.PROCESSES:
                self._processes.put(data.decode(errors="replace"))
            case Kind.LEFTOVER:
                self._keep(data)
            case Kind.EXIT:
                self.status = exit_status(data)
                if self.status:
                    with contextlib.suppress(VmError):
                        self.hints.refused = self.qemu.exports.refused(self.qmp)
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
        self.boots += 1
        if port := self.machine.options.gdb:
            self._wait_for_gdb(port, sections)
        self._channel.send(Kind.START, self._launch.encode(self.machine.kernel.kind, self.boots))
        self._streams.begin(self._cleanup)

    def _wait_for_gdb(self, port: int, sections: str) -> None:
        script = self._cleanup.enter_context(
            tempfile.NamedTemporaryFile("w", prefix="npu-vm-", suffix=".gdb")  # noqa: SIM115
        )
        architecture = self.machine.options.architecture
        script.write(debugger.script(self.machine.kernel, architecture.gdb, port, sections))
        script.flush()
        self.qmp.execute("stop")
        gdb = "gdb" if architecture is X86_64 else "gdb-multiarch"
        say(f"the guest waits for `continue` in: {gdb} -x {script.name}")

    def _abandon(self, number: int) -> None:
        self.interrupted_by = number
        self.qemu.process.kill()

    def _watch_kvm(self) -> None:
        """QEMU does not exit when KVM fails, but stops the guest; or KVM may only crawl."""
        deadline = time.monotonic() + _KVM_BOOT_SECONDS
        with contextlib.suppress(VmError):
            while (state := self.qmp.execute("query-status")["status"]) != "internal-error":
                if state != "running":
                    deadline = time.monotonic() + _KVM_BOOT_SECONDS
                elif not self._greeted and time.monotonic() > deadline:
                    break
                time.sleep(2)
            self.failure = "KVM cannot run the guest on this host (--accel tcg does without it)"
            self.unable_to_boot = self.boots == 0
            self.qemu.process.kill()

    def _time_out_after(self, seconds: float, when: str) -> None:
        timer = in_background(lambda: self._time_out(f"timed out {when}"), seconds)
        self._cleanup.callback(timer.cancel)

    def _time_out(self, failure: str) -> None:
        self.failure = f"{failure}, and QEMU itself does not answer"
        watchdog = in_background(self.qemu.process.kill, delay=_MONITOR_SECONDS)
        with contextlib.suppress(VmError, OSError):
            processors = time_limit.processors(self.qmp)
            self.failure = failure
            watchdog.cancel()
            in_background(self.qemu.process.kill, delay=_INQUEST_SECONDS)
            time_limit.list_blocked_tasks(self.qemu, self.qmp)
            if self._streams.running and self.status is None:
                if (processes := time_limit.processes(self._channel, self._processes)) is None:
                    self.failure = f"{failure}, and the guest does not answer"
                    self.last_seen = processors
                    time_limit.force_panic(self.qmp)
                else:
                    self.last_seen = processes
        self.qemu.process.kill()
