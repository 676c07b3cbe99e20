# SPDX-License-Identifier: MIT
# What ./dev bench measures with, besides the npu command.

add_executable(npu-bench-probe host_limits.cpp probe.cpp)
target_link_libraries(npu-bench-probe PRIVATE npu::umd fmt::fmt Threads::Threads)
