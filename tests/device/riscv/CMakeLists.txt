# SPDX-License-Identifier: MIT
if(NOT NPU_KERNEL_CC)
    find_program(NPU_KERNEL_CC NAMES clang-19)
endif()

npu_host_test(kernel-core-test
    SOURCES compiled_test.cpp hart_test.cpp legality_test.cpp rig.cpp scalar_test.cpp values.cpp
            vector_program.cpp vector_test.cpp
    LIBRARIES npu-sim-engines npu-sim-riscv)
target_compile_definitions(kernel-core-test PRIVATE
    "NPU_KERNEL_CC=\"${NPU_KERNEL_CC}\"" "NPU_PROGRAMS=\"${CMAKE_CURRENT_SOURCE_DIR}/programs\"")
