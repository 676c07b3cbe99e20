# SPDX-License-Identifier: MIT
# A library of headers alone. NPU_HEADERS, under S, go into NPU_HEADER_FOLDER, under includedir.

NPU_HEADER_FOLDER ?= "."

do_configure[noexec] = "1"
do_compile[noexec] = "1"

do_install() {
    install -d ${D}${includedir}/${NPU_HEADER_FOLDER}
    cd ${S}
    cp -R --no-preserve=ownership ${NPU_HEADERS} ${D}${includedir}/${NPU_HEADER_FOLDER}
}

ALLOW_EMPTY:${PN} = "1"
