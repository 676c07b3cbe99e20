# SPDX-License-Identifier: MIT
# Files of kernels: what the library reads of them, and how it calls them.

set(sample SOURCES sample/first.c sample/second.c)
npu_add_kernels(kernel-sample OUTPUT sample.elf ${sample} PLACE 3)
npu_add_kernels(kernel-sample-unoptimized OUTPUT unoptimized.elf ${sample} OPTIONS -O0 PLACE 4095)
# It comes with the firmware's compiler.
find_program(NPU_RISCV_ADDR2LINE riscv64-unknown-elf-addr2line)

npu_host_test(kernel-file-test
    SOURCES bind_test.cpp declaration_test.cpp expression_test.cpp file_test.cpp lines_test.cpp
            mistakes_test.cpp
    LIBRARIES npu-compiler)
target_compile_definitions(kernel-file-test PRIVATE
    "NPU_SAMPLE_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\""
    "NPU_ADDR2LINE=\"${NPU_RISCV_ADDR2LINE}\"")
add_dependencies(kernel-file-test kernel-sample kernel-sample-unoptimized)

npu_pytest(kernel-launches FILES test_checking.py test_launches.py LABEL all)
