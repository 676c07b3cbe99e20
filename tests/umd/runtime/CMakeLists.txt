# SPDX-License-Identifier: MIT
# The library, through its public interface. One program runs on the host with the in-process
# device and in the guest with a node; suites named InProcess* and Node* are for one of them alone.

pkg_check_modules(RUNTIME_TESTS_DRM REQUIRED IMPORTED_TARGET libdrm)

npu_test_program(runtime
    SOURCES
        allocation_count.cpp
        buffer_test.cpp
        c_interface.c
        device_test.cpp
        endurance_test.cpp
        executable_test.cpp
        fault_test.cpp
        kernel_test.cpp
        process_test.cpp
        queue_test.cpp
        shapes_test.cpp
        sharing_test.cpp
        support.cpp
    LIBRARIES npu::umd PkgConfig::RUNTIME_TESTS_DRM Threads::Threads)
npu_add_kernels(runtime-kernels OUTPUT kernels.elf SOURCES kernels.c)
add_dependencies(runtime runtime-kernels)
target_compile_definitions(runtime PRIVATE
    "NPU_KERNELS=\"${CMAKE_CURRENT_BINARY_DIR}/kernels.elf\""
    "NPU_KERNELS_SOURCE=\"${CMAKE_CURRENT_SOURCE_DIR}/kernels.c\"")
set_source_files_properties(c_interface.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic")

add_test(NAME runtime COMMAND runtime --gtest_filter=-Node*)
npu_finish_test(runtime host 900)
add_dependencies(npu-host-tests runtime)
add_test(NAME runtime.long COMMAND runtime --gtest_filter=Endurance.*)
npu_finish_test(runtime.long long 900 NPU_REPEAT=20)

set(machine --root --npu threads=1 --npu threads=1)
npu_guest_test(runtime COMMAND runtime --gtest_filter=-InProcess*
    VM_ARGS ${machine} VARIANTS stock debug-iommu vfio-iommu ${NPU_ARM64_VARIANTS})
npu_guest_test(runtime COMMAND runtime --gtest_filter=*Endurance.*
    VM_ARGS ${machine} LONG_VARIANTS stock debug)
