# SPDX-License-Identifier: MIT
SUMMARY = "ONNX Runtime provider for the npu-stack NPU"
DESCRIPTION = "An execution provider that an unmodified ONNX Runtime 1.24 or later loads."
SECTION = "libs"

DEPENDS += "libnpu-umd onnxruntime-headers"

inherit npu_stack

NPU_PART = "plugins"
EXTRA_OECMAKE += "-DNPU_ONNXRUNTIME_INCLUDE=${STAGING_INCDIR}/onnxruntime-headers"

FILES:${PN} += "${libdir}/npu-stack"
