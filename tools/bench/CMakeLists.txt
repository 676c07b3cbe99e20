# SPDX-License-Identifier: MIT
# What ./dev bench measures with, besides the npu command.

add_executable(npu-bench-probe host_limits.cpp probe.cpp)
target_link_libraries(npu-bench-probe PRIVATE npu::umd fmt::fmt Threads::Threads)

# One source, built by one clang for the kernel cores and for this very machine.
if(NOT CMAKE_CROSSCOMPILING)
    set(source "${CMAKE_CURRENT_SOURCE_DIR}/kernels/elementwise.c")
    npu_add_kernels(npu-bench-kernels OUTPUT elementwise.elf SOURCES "${source}")
    add_custom_command(OUTPUT elementwise.so
        COMMAND "${NPU_KERNEL_CC}" -O2 -march=native -fno-math-errno -shared -fPIC
                "-I${PROJECT_SOURCE_DIR}/include" "${source}" -o elementwise.so
        DEPENDS "${source}" VERBATIM)
    add_executable(npu-bench-kernel kernel_probe.cpp elementwise.so)
    target_link_libraries(npu-bench-kernel PRIVATE npu::umd fmt::fmt ${CMAKE_DL_LIBS})
    add_dependencies(npu-bench-kernel npu-bench-kernels)
endif()
