# SPDX-License-Identifier: MIT
SUMMARY = "The npu command"
DESCRIPTION = "Runs, times, profiles and compiles models for the npu-stack NPU, and monitors it."
SECTION = "console/utils"

DEPENDS += "\
    cli11 \
    flatbuffers \
    flatbuffers-native \
    giflib \
    jpeg \
    libcsv \
    libexif \
    libnpu-umd \
    libpng \
    libsndfile1 \
    libwebp \
    minizip \
    nlohmann-json \
    stb \
    ttf-dejavu \
    utf8proc \
    yaml-cpp \
    zlib \
"

inherit npu_stack

NPU_PART = "tools"

EXTRA_OECMAKE += "-DNPU_STATIC_FORMATS=OFF -DNPU_FONT=${STAGING_DATADIR}/fonts/truetype/DejaVuSans.ttf"

# It is loaded by name, when there is sound to read.
RDEPENDS:${PN} += "libsndfile1"
