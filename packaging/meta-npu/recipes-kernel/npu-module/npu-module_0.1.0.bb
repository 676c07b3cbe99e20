# SPDX-License-Identifier: MIT
SUMMARY = "Kernel driver of the npu-stack NPU"
DESCRIPTION = "A DRM accel driver for Linux 6.12 or later, on PCI or in a device tree, with a udev rule."
SECTION = "kernel"
LICENSE = "GPL-2.0-only | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSES/GPL-2.0;md5=b234ee4d69f5fce4486a80fdaf4a4263 \
    file://LICENSES/MIT;md5=7c3362af2e6c4f5e585b6d0f428a7a79 \
"

# The source is the checkout that this layer is in.
# nooelint: oelint.vars.fileextrapaths oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${THISDIR}/../../../..:"
SRC_URI = "\
    file://Kbuild \
    file://LICENSES \
    file://include \
    file://kernel \
    file://packaging/install/60-npu.rules \
"
S = "${UNPACKDIR}"

inherit module

COMPATIBLE_HOST = "(x86_64|aarch64)-.*"

EXTRA_OEMAKE += "-C ${STAGING_KERNEL_DIR} M=${S}"

do_install:append() {
    install -D -m 0644 -t ${D}${nonarch_base_libdir}/udev/rules.d ${S}/packaging/install/60-npu.rules
    install -D -m 0644 -t ${D}${datadir}/npu-stack/bindings/npu ${S}/kernel/devicetree/bindings/npu/*.yaml
}

FILES:${PN} += "${nonarch_base_libdir}/udev/rules.d"
FILES:${PN}-dev += "${datadir}/npu-stack"
RDEPENDS:${PN} += "npu-firmware"
