# SPDX-License-Identifier: MIT
# The driver, through raw ioctls. One program holds all the cases, since each boot costs seconds.

pkg_check_modules(KERNEL_TESTS_DRM REQUIRED IMPORTED_TARGET libdrm)

npu_host_test(kernel-abi SOURCES abi_test.cpp LIBRARIES PkgConfig::KERNEL_TESTS_DRM)
npu_pytest(kernel-layers FILES test_layers.py NEEDS kernel/npu.ko)
npu_pytest(kernel-arm64-build FILES test_arm64_build.py LABEL all NEEDS arm64-kernel)

npu_test_program(kernel-driver
    SOURCES
        support/client.cpp
        support/guest.cpp
        support/jobs.cpp
        support/load.cpp
        cancel_test.cpp
        firmware_test.cpp
        ioctl_test.cpp
        job_test.cpp
        life_cycle_test.cpp
        limits_test.cpp
        monitoring_test.cpp
        recovery_test.cpp
        sharing_test.cpp
        stress_test.cpp
        sync_test.cpp
    LIBRARIES PkgConfig::KERNEL_TESTS_DRM Threads::Threads)

# Each queue pins a copy of SRAM, and the debug kernel is slow to allocate pages.
set(machine --root --npu threads=1,sram=256K --npu threads=1,sram=68K)

# Only the debug kernel can fail allocations on demand.
npu_guest_test(kernel-driver COMMAND kernel-driver --gtest_filter=-Reboot.*:LargeLimits.*:FailedAllocation.*
    VM_ARGS ${machine} VARIANTS stock iommu vfio vfio-iommu ${NPU_ARM64_VARIANTS})
npu_guest_test(kernel-driver COMMAND kernel-driver --gtest_filter=-Reboot.*:LargeLimits.*
    VM_ARGS ${machine} VARIANTS debug-iommu)
npu_guest_test(kernel-faults COMMAND kernel-driver --gtest_filter=*UnderLoad*
    VM_ARGS ${machine} LONG_VARIANTS stock debug vfio)
# The debug kernel's DMA checks take many mappings of one page for a driver's mistake.
npu_guest_test(kernel-limits COMMAND kernel-driver --gtest_filter=LargeLimits.*
    VM_ARGS ${machine} LONG_VARIANTS iommu)
npu_guest_test(kernel-reboot COMMAND kernel-driver --gtest_filter=Reboot.*
    VM_ARGS ${machine} VARIANTS iommu vfio ${NPU_ARM64_VARIANTS} LONG_VARIANTS debug)
