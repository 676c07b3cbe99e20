# SPDX-License-Identifier: MIT
# The firmware and the kernels are for bare RISC-V whatever the machine is, and clang targets that
# as it is.

DEPENDS += "clang-native lld-native llvm-native"
EXTRA_OECMAKE += "-DNPU_RISCV_CXX=${STAGING_BINDIR_NATIVE}/clang++"
