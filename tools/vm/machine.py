# SPDX-License-Identifier: MIT
"""All that makes one guest, and the part of QEMU's command line that describes it."""

from dataclasses import dataclass
from pathlib import Path

from . import emulator, initramfs, kernel, npus, shares
from .architecture import X86_64
from .emulator import Emulator
from .errors import VmError
from .kernel import Kernel
from .launch import Launch
from .layout import Layout
from .npus import Npu
from .options import Options
from .shares import Shares

_FUNCTIONS = 8


@dataclass(frozen=True)
class Machine:
    layout: Layout
    options: Options
    emulator: Emulator
    npus: list[Npu]
    kernel: Kernel
    firmware: Path | None
    shares: Shares
    initramfs: bytes

    def _kernel_line(self) -> str:
        words = [
            self.options.architecture.kernel_words,
            f"loglevel={7 if self.options.console else 5}",
            "printk.time=1 printk.devkmsg=on sysrq_always_enabled",
            f"oops=panic panic={0 if self.options.gdb else -1} panic_print=0x40",
            f"firmware_class.path={initramfs.FIRMWARE_FOLDER}",
            # None of these does anything for a throwaway guest but slow it.
            "nokaslr mitigations=off cryptomgr.notests audit=0 lsm=capability",
            "ipv6.disable=1 init_on_alloc=0",
            "initcall_blacklist=jent_mod_init,load_system_certificate_list,init_encrypted",
        ]
        if self.options.iommu:
            words.append("intel_iommu=on iommu.strict=1")
        if self.kernel.finds_leaks():
            # The allocator's per-CPU arrays keep stale pointers, which would hide the last few
            # dozen leaks of each size. A cache that is being debugged has no such arrays.
            words.append("slab_debug=Z,kmalloc-*")
        return " ".join(words + self.options.append)

    def _iommu(self) -> list[str]:
        if not self.options.iommu:
            return []
        if self.options.architecture is not X86_64:
            return ["-machine", "iommu=smmuv3"]
        # A device in another process must be told of each mapping.
        caching = "off" if self.emulator.has_npu else "on"
        return ["-device", f"intel-iommu,intremap=on,caching-mode={caching}"]

    def _network(self) -> list[str]:
        settings = ["user", "id=net", "ipv6=off", f"restrict={'off' if self.options.net else 'on'}"]
        for host, guest in self.options.forwards:
            settings.append(f"hostfwd=tcp:127.0.0.1:{host}-10.0.2.15:{guest}")
        return ["-netdev", ",".join(settings)]

    def _virtio(self, devices: list[str]) -> list[str]:
        words = []
        if self.options.has_network:
            words += self._network()
            devices = [*devices, "virtio-net-pci,netdev=net,romfile="]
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
        return words

    def arguments(self, accelerator: str, virtio: list[str]) -> list[str]:
        """All but the NPUs, and what QEMU gets through descriptors."""
        options, architecture = self.options, self.options.architecture
        words = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]
        words += ["-machine", architecture.machine, "-accel", accelerator]
        words += ["-cpu", architecture.processors[accelerator], "-smp", str(options.cpus)]
        words += ["-m", options.memory]
        if not self.emulator.has_npu:
            words += ["-object", f"memory-backend-memfd,id=ram,size={options.memory},share=on"]
            words += ["-machine", "memory-backend=ram"]
        words += ["-kernel", str(self.kernel.image), "-append", self._kernel_line()]
        if options.gdb:
            words += ["-gdb", f"tcp:127.0.0.1:{options.gdb}"]
        words += self._iommu() + self._virtio(virtio)
        # One spare port, for hot-plug.
        for index in range(len(self.npus) + 1):
            words += ["-device", f"pcie-root-port,id=npu{index}-port,chassis=2,slot={index}"]
        return words


def _firmware(layout: Layout, choice: str | None) -> Path | None:
    if choice == "none":
        return None
    if choice and not Path(choice).is_file():
        raise VmError(f"--firmware: there is no file {choice}")
    return Path(choice) if choice else layout.firmware


def assemble(layout: Layout, options: Options, launch: Launch) -> Machine:
    """Whatever is missing is built, so what is quickly checked comes first."""
    devices = [
        npus.parse(layout.simulator, f"npu{index}", text) for index, text in enumerate(options.npus)
    ]
    firmware = _firmware(layout, options.firmware)
    qemu = emulator.choose(layout, options, devices)
    shared = shares.choose(layout, options, launch.request, launch.command, launch.variables)
    guest = kernel.choose(layout, options)
    init = layout.init(options.architecture)
    image = initramfs.build(init, options, guest, firmware, shared, not qemu.has_view)
    return Machine(layout, options, qemu, devices, guest, firmware, shared, image)
