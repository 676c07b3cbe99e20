# SPDX-License-Identifier: MIT
# Builds one part of the checkout with CMake. A recipe sets NPU_PART.

inherit cmake pkgconfig

LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSES/MIT;md5=7c3362af2e6c4f5e585b6d0f428a7a79"

DEPENDS += "fmt"

# The source is the checkout that this layer is in.
# nooelint: oelint.vars.fileextrapaths oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${THISDIR}/../../../..:"
SRC_URI = "\
    file://CMakeLists.txt \
    file://LICENSES \
    file://cmake \
    file://device \
    file://firmware \
    file://include \
    file://packaging/install \
    file://packaging/man \
    file://plugins \
    file://sdk \
    file://tools \
    file://umd \
"
S = "${UNPACKDIR}"

EXTRA_OECMAKE += "-DNPU_PARTS=${NPU_PART} -DNPU_SETUP_CACHE= -DCMAKE_SKIP_INSTALL_RPATH=ON"
