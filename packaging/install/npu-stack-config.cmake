# SPDX-License-Identifier: MIT
# find_package(npu-stack) gives the target npu::umd. <npu/npu.hpp> needs C++20.
include("${CMAKE_CURRENT_LIST_DIR}/npu-stack-targets.cmake")
