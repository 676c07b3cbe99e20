# SPDX-License-Identifier: MIT
"""What differs between an x86-64 guest and an arm64 one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str
    qemu: str  # the program's usual name
    machine: str
    processors: dict[str, str]  # by accelerator
    kernel_words: str
    image_in_tree: str
    console_option: str  # of the kernel's configuration
    gdb: str
    binutils: str  # what their names start with
    elf_machine: int


X86_64 = Architecture(
    name="x86_64",
    qemu="qemu-system-x86_64",
    # With memory above 4 GiB, a bus address that was cut to 32 bits shows.
    machine="q35,sata=off,smbus=off,smm=off,kernel-irqchip=split,max-ram-below-4g=1G",
    processors={
        "kvm": "max,la57=off",
        # TCG runs `rep movsb` a byte at a time, so its guest is not told that it is fast.
        "tcg": "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off",
    },
    kernel_words=(
        "console=ttyS0,115200 8250.nr_uarts=1 reboot=acpi no_timer_check lpj=1000000 "
        # An NMI is how a frozen guest is made to show the stack of each CPU.
        "unknown_nmi_panic "
        # A busy host makes the clocks drift apart, which is no fault of the guest's.
        "tsc=reliable"
    ),
    image_in_tree="arch/x86/boot/bzImage",
    console_option="SERIAL_8250_CONSOLE",
    gdb="i386:x86-64",
    binutils="",
    elf_machine=62,
)
ARM64 = Architecture(
    name="arm64",
    qemu="qemu-system-aarch64",
    machine="virt,gic-version=3,acpi=off",
    # It has 16K pages, and no pointer authentication, which is very slow to emulate.
    processors={"tcg": "cortex-a76"},
    # A port that sleeps would need QEMU to wake it for a hot-plug, and QEMU does not.
    kernel_words="console=ttyAMA0 pcie_port_pm=off",
    image_in_tree="arch/arm64/boot/Image",
    console_option="SERIAL_AMBA_PL011_CONSOLE",
    gdb="aarch64",
    binutils="aarch64-linux-gnu-",
    elf_machine=183,
)
BY_NAME = {"x86_64": X86_64, "amd64": X86_64, "arm64": ARM64, "aarch64": ARM64}
