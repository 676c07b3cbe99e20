# SPDX-License-Identifier: MIT
SUMMARY = "Picture and font headers from stb"
DESCRIPTION = "The single-file libraries of stb that read pictures and draw plain text."
HOMEPAGE = "https://github.com/nothings/stb"
SECTION = "libs"
LICENSE = "MIT | Unlicense"
LIC_FILES_CHKSUM = "file://LICENSE;md5=fb994481c55623ef338885280e676f3b"

SRC_URI = "git://github.com/nothings/stb.git;protocol=https;branch=master"
SRCREV = "8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55"

inherit npu_headers

NPU_HEADERS = "stb_easy_font.h stb_image.h"
NPU_HEADER_FOLDER = "stb"
