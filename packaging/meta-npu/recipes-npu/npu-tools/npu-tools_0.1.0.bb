# SPDX-License-Identifier: MIT
SUMMARY = "The npu command"
DESCRIPTION = "Runs, times, profiles and compiles models for the npu-stack NPU, and monitors it."
SECTION = "console/utils"

DEPENDS += "cli11 jpeg libnpu-umd nlohmann-json stb yaml-cpp"

inherit npu_stack

NPU_PART = "tools"

# For labels and configurations that were saved on Windows
RRECOMMENDS:${PN}:append:libc-glibc = " glibc-gconv-cp1252 glibc-gconv-utf-16"
