# SPDX-License-Identifier: MIT
SUMMARY = "Firmware of the npu-stack NPU"
DESCRIPTION = "The RISC-V program that the kernel driver loads into the device to schedule its jobs."
SECTION = "kernel"

inherit npu_stack npu_riscv

NPU_PART = "firmware"

do_install() {
    install -D -m 0644 -t ${D}${nonarch_base_libdir}/firmware/npu ${B}/firmware/npu.bin
}

FILES:${PN} += "${nonarch_base_libdir}/firmware/npu"
