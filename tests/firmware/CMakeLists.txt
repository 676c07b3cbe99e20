# SPDX-License-Identifier: MIT
npu_firmware_image(npu-firmware-other-major FILE npu-other-major
    DEFINITIONS "NPU_FW_PROTOCOL_MAJOR=NPU_PROTOCOL_MAJOR+1")
npu_firmware_image(npu-firmware-trap FILE npu-trap
    SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/images/trap.cpp")
npu_firmware_image(npu-firmware-interrupts FILE npu-interrupts
    SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/images/interrupts.cpp")
add_custom_target(npu-firmware-test-images)
add_dependencies(npu-firmware-test-images
    npu-firmware-other-major npu-firmware-trap npu-firmware-interrupts)

npu_host_test(firmware-test
    SOURCES boot_test.cpp jobs_test.cpp ring_test.cpp scheduler_test.cpp sharing_test.cpp
            "${PROJECT_SOURCE_DIR}/firmware/scheduler.cpp"
    LIBRARIES npu-test-machine)
add_dependencies(firmware-test npu-firmware-test-images)
