# SPDX-License-Identifier: MIT
SUMMARY = "TensorFlow Lite's C headers"
DESCRIPTION = "The headers that a delegate needs, from the copy in Mesa, whose version this is."
HOMEPAGE = "https://mesa3d.org"
SECTION = "libs"
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://include/tensorflow/lite/builtin_ops.h;endline=14;md5=4f263cd1870aaaef8d7bfbd19c1c5224"

SRC_URI = "https://archive.mesa3d.org/mesa-${PV}.tar.xz"
SRC_URI[sha256sum] = "592272df3cf01e85e7db300c449df5061092574d099da275d19e97ef0510f8a6"
S = "${UNPACKDIR}/mesa-${PV}"

inherit npu_headers

NPU_HEADERS = "include/tensorflow"
NPU_HEADER_FOLDER = "${BPN}"
