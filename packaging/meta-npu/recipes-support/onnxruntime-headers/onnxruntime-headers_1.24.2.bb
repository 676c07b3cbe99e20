# SPDX-License-Identifier: MIT
SUMMARY = "ONNX Runtime's C headers"
DESCRIPTION = "The headers that a provider needs, from conda-forge's package. They suit any machine."
HOMEPAGE = "https://onnxruntime.ai"
SECTION = "libs"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://session/onnxruntime_c_api.h;endline=2;md5=d39666230f7e52b0fecb8aa8a8253f09"

# A conda package is a zip file around a tar archive.
CONDA_PACKAGE = "onnxruntime-cpp-${PV}-hc421db2_0_cpu"
SRC_URI = "https://conda.anaconda.org/conda-forge/linux-64/${CONDA_PACKAGE}.conda;downloadfilename=${CONDA_PACKAGE}.zip"
SRC_URI[sha256sum] = "b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c"
S = "${UNPACKDIR}/include/onnxruntime/core"

inherit npu_headers

NPU_HEADERS = "session/*"
NPU_HEADER_FOLDER = "${BPN}"

do_unpack[depends] += "unzip-native:do_populate_sysroot"
do_unpack[postfuncs] =+ "unpack_headers"

unpack_headers[doc] = "Takes the headers out of the inner archive"
unpack_headers() {
    tar --zstd --no-same-owner -xf ${UNPACKDIR}/pkg-${CONDA_PACKAGE}.tar.zst -C ${UNPACKDIR} include
}
