# SPDX-License-Identifier: MIT
# Runs a .pte file through the ExecuTorch backend, on files that it reads as the npu command does.

add_executable(npu-executorch-run arguments.cpp main.cpp method.cpp)
target_link_libraries(npu-executorch-run PRIVATE npu-executorch npu-files executorch-kernels)
