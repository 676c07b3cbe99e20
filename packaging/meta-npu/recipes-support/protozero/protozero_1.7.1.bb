# SPDX-License-Identifier: MIT
SUMMARY = "A small Protocol Buffers reader and writer"
DESCRIPTION = "A library of headers that reads and writes Protocol Buffers with no generated code."
HOMEPAGE = "https://github.com/mapbox/protozero"
SECTION = "libs"
LICENSE = "Apache-2.0 & BSD-2-Clause"
LIC_FILES_CHKSUM = "file://LICENSE.from_folly;md5=2ee41112a44fe7014dce33e26468ba93 \
                    file://LICENSE.md;md5=bb1a27fdd409f635a3f92106ef78d30a"

SRC_URI = "git://github.com/mapbox/protozero.git;protocol=https;branch=master"
SRCREV = "f379578a3f7c8162aac0ac31c2696de09a5b5f93"

inherit npu_headers

NPU_HEADERS = "include/protozero"
