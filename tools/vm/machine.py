# SPDX-License-Identifier: MIT
"""QEMU's command line, and its process."""

import ctypes
import os
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import VmError
from .initramfs import FIRMWARE_FOLDER
from .kernel import Kernel
from .layout import Layout
from .options import Options
from .shares import Shares

_CPUS = min(max(len(os.sched_getaffinity(0)), 2), 4)
# TCG runs `rep movsb` a byte at a time, so its guest is not told that string operations are fast.
_MODELS = {
    "kvm": "max,la57=off",
    "tcg": "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off",
}
_FUNCTIONS = 8
_PR_SET_PDEATHSIG = 1


def npu_properties(name: str, settings: str) -> dict[str, str]:
    """The properties of the device called npuN, from KEY=VALUE,..."""
    properties = {"driver": "npu", "id": name, "bus": f"{name}-port"}
    for setting in filter(None, settings.split(",")):
        key, equals, value = setting.partition("=")
        if not equals:
            raise VmError(f"an NPU's setting is KEY=VALUE, and '{setting}' is not")
        if key == "fault" and key in properties:
            value = f"{properties[key]}+{value}"
        properties[key] = value
    return properties


def _quoted(path: Path) -> str:
    return str(path).replace(",", ",,")


@dataclass(frozen=True)
class Machine:
    layout: Layout
    options: Options
    kernel: Kernel
    firmware: Path | None
    shares: Shares
    initramfs: bytes

    def _kernel_line(self) -> str:
        words = [
            "console=ttyS0,115200",
            f"loglevel={7 if self.options.console else 5}",
            "printk.time=1 printk.devkmsg=on sysrq_always_enabled",
            f"oops=panic panic={0 if self.options.gdb else -1} reboot=acpi",
            # An NMI is how a frozen guest is made to show the stack of each CPU.
            "unknown_nmi_panic panic_print=0x40",
            f"firmware_class.path={FIRMWARE_FOLDER}",
            # None of these does anything for a throwaway guest but slow it.
            "nokaslr mitigations=off no_timer_check cryptomgr.notests audit=0 lsm=capability",
            "ipv6.disable=1 init_on_alloc=0 8250.nr_uarts=1 lpj=1000000",
            "initcall_blacklist=jent_mod_init,load_system_certificate_list,init_encrypted",
            # A busy host makes the clocks drift apart, which is no fault of the guest's.
            "tsc=reliable",
        ]
        if self.options.iommu:
            words.append("intel_iommu=on iommu.strict=1")
        if self.kernel.finds_leaks():
            # The allocator's per-CPU arrays keep stale pointers, which would hide the last few
            # dozen leaks of each size. A cache that is being debugged has no such arrays.
            words.append("slab_debug=Z,kmalloc-*")
        return " ".join(words + self.options.append)

    def _virtio(self, rules: str) -> list[str]:
        words, devices = [], ["virtio-serial-pci,max_ports=2"]
        exports = {"root": f"rules={rules}"}
        for index, folder in enumerate(self.shares.writable):
            exports[f"rw{index}"] = f"folder={_quoted(folder)}"
        for tag, settings in exports.items():
            words += ["-device", f"npu-view,id={tag},{settings}"]
            devices.append(f"virtio-9p-pci,fsdev={tag},mount_tag={tag}")
        for index, device in enumerate(devices):
            port, function = divmod(index, _FUNCTIONS)
            if function == 0:
                words += [
                    "-device",
                    f"pcie-root-port,id=virtio{port},chassis=1,slot={port},hotplug=off",
                ]
            # On a root port, and without a soft reset, 9p lives through a suspend.
            place = f"bus=virtio{port},addr=0.{function},multifunction=on"
            words += ["-device", f"{device},{place},x-pcie-pm-no-soft-reset=on"]
        return [*words, "-device", "virtserialport,chardev=channel,name=npu-vm"]

    def _npus(self) -> list[str]:
        words = []
        # One port more than there are devices, for hot-plug.
        for index in range(len(self.options.npus) + 1):
            words += ["-device", f"pcie-root-port,id=npu{index}-port,chassis=2,slot={index}"]
        for index, settings in enumerate(self.options.npus):
            properties = npu_properties(f"npu{index}", settings).items()
            words += ["-device", ",".join(f"{key}={value}" for key, value in properties)]
        return words

    def arguments(
        self, accelerator: str, files: dict[str, int], sockets: dict[str, int]
    ) -> list[str]:
        paths = {name: f"/proc/self/fd/{descriptor}" for name, descriptor in files.items()}
        words = [str(self.layout.qemu), "-L", str(self.layout.roms)]
        words += ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]
        words += ["-machine", "q35,sata=off,smbus=off,smm=off,kernel-irqchip=split"]
        # With memory above 4 GiB, a bus address that was cut to 32 bits shows.
        words += ["-machine", "max-ram-below-4g=1G"]
        words += ["-accel", accelerator, "-cpu", _MODELS[accelerator], "-smp", str(_CPUS)]
        words += ["-m", self.options.memory]
        words += ["-kernel", str(self.kernel.image), "-initrd", paths["initramfs"]]
        words += ["-append", self._kernel_line()]
        for name, descriptor in sockets.items():
            words += ["-chardev", f"socket,id={name},fd={descriptor}"]
        words += ["-serial", "chardev:console", "-mon", "qmp,mode=control"]
        if self.options.iommu:
            words += ["-device", "intel-iommu,intremap=on"]
        if self.options.gdb:
            words += ["-gdb", f"tcp:127.0.0.1:{self.options.gdb}"]
        return words + self._virtio(paths["rules"]) + self._npus() + self.options.qemu_args


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _in_memory(name: str, content: bytes) -> int:
    descriptor = os.memfd_create(name)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return descriptor


class Qemu:
    """A running QEMU, which cannot outlive us, and our ends of its connections."""

    def __init__(self, machine: Machine, accelerator: str) -> None:
        pairs = {name: socket.socketpair() for name in ("channel", "console", "qmp")}
        self.channel, self.console, self.qmp = (ours for ours, _ in pairs.values())
        theirs = {name: pair[1].detach() for name, pair in pairs.items()}
        # The initramfs has the caller's variables in it, so it never touches a disk.
        contents = {"initramfs": machine.initramfs, "rules": machine.shares.view.encode()}
        files = {name: _in_memory(name, content) for name, content in contents.items()}
        descriptors = [*files.values(), *theirs.values()]
        self.process = subprocess.Popen(
            machine.arguments(accelerator, files, theirs),
            # The simulator must be the one beside this QEMU.
            env={name: value for name, value in os.environ.items() if name[:3] != "LD_"},
            stdin=subprocess.DEVNULL,
            stdout=2,
            pass_fds=descriptors,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
        for descriptor in descriptors:
            os.close(descriptor)
