# SPDX-License-Identifier: MIT
SUMMARY = "User-mode driver and compiler of the npu-stack NPU"
DESCRIPTION = "Compiles TFLite and ONNX models, and runs them through /dev/accel or in process."
SECTION = "libs"

DEPENDS += "flatbuffers flatbuffers-native fp16 gemmlowp highway libdrm protozero udev xxhash"

inherit npu_stack npu_riscv

NPU_PART = "library"

EXTRA_OECMAKE += "-DNPU_KERNEL_CC=${STAGING_BINDIR_NATIVE}/clang"

FILES:${PN}-dev += "${datadir}/npu-stack"
