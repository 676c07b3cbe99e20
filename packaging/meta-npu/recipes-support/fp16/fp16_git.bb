# SPDX-License-Identifier: MIT
SUMMARY = "Conversions to and from half precision"
DESCRIPTION = "A library of headers that converts between 32-bit and 16-bit floating-point numbers."
HOMEPAGE = "https://github.com/Maratyszcza/FP16"
SECTION = "libs"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=998fb0b16ad8a4fb8bd41bf3faf2d21c"

SRC_URI = "git://github.com/Maratyszcza/FP16.git;protocol=https;branch=master"
SRCREV = "4dfe081cf6bcd15db339cf2680b9281b8451eeb3"

inherit npu_headers

NPU_HEADERS = "include/fp16 include/fp16.h"
