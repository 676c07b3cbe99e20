# SPDX-License-Identifier: MIT
# A host for the device, shared with tests/firmware.
add_library(npu-test-machine STATIC support/client.cpp support/driver.cpp support/machine.cpp)
target_link_libraries(npu-test-machine PUBLIC npu-sim Threads::Threads)
target_compile_definitions(npu-test-machine PUBLIC
    "NPU_FIRMWARE_FOLDER=\"${PROJECT_BINARY_DIR}/firmware\"")
add_dependencies(npu-test-machine npu-firmware)

npu_host_test(device-test
    SOURCES config_test.cpp fault_injection_test.cpp life_cycle_test.cpp mmu_test.cpp
            registers_test.cpp trace_test.cpp
    LIBRARIES npu-test-machine)

npu_host_test(control-core-test SOURCES core_test.cpp random_program.cpp LIBRARIES npu-sim-objects)

npu_fuzz_test(registers-fuzz SOURCES registers_fuzz.cpp LIBRARIES npu-test-machine
    OPTIONS -max_len=1024 -len_control=0)
