# SPDX-License-Identifier: MIT
SUMMARY = "LiteRT delegate for the npu-stack NPU"
DESCRIPTION = "An external delegate that an unmodified LiteRT or TensorFlow Lite loads."
SECTION = "libs"

DEPENDS += "libnpu-umd tflite-headers"

inherit npu_stack

NPU_PART = "plugins"
EXTRA_OECMAKE += "-DNPU_TFLITE_INCLUDE=${STAGING_INCDIR}/tflite-headers"

FILES:${PN} += "${libdir}/npu-stack"
