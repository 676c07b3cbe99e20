# SPDX-License-Identifier: MIT
SUMMARY = "Fixed-point arithmetic from gemmlowp"
DESCRIPTION = "The headers of gemmlowp that define the fixed-point functions of quantized models."
HOMEPAGE = "https://github.com/google/gemmlowp"
SECTION = "libs"
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://LICENSE;md5=3b83ef96387f14655fc854ddc3c6bd57"

SRC_URI = "git://github.com/google/gemmlowp.git;protocol=https;branch=master"
SRCREV = "e844ffd17118c1e17d94e1ba4354c075a4577b88"

inherit npu_headers

NPU_HEADERS = "fixedpoint internal"
NPU_HEADER_FOLDER = "gemmlowp"
