# SPDX-License-Identifier: MIT
# A host for the device, for its own tests and the firmware's.
add_library(npu-test-machine STATIC client.cpp driver.cpp machine.cpp)
target_link_libraries(npu-test-machine PUBLIC npu-sim Threads::Threads)
target_compile_definitions(npu-test-machine PUBLIC
    "NPU_FIRMWARE_FOLDER=\"${PROJECT_BINARY_DIR}/firmware\"")
add_dependencies(npu-test-machine npu-firmware)
