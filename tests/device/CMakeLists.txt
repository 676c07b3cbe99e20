# SPDX-License-Identifier: MIT

npu_host_test(device-test
    SOURCES config_test.cpp fault_injection_test.cpp life_cycle_test.cpp mmu_test.cpp
            registers_test.cpp trace_test.cpp
    LIBRARIES npu-test-machine)

npu_host_test(control-core-test SOURCES core_test.cpp random_program.cpp LIBRARIES npu-sim-objects)

npu_fuzz_test(registers-fuzz SOURCES registers_fuzz.cpp LIBRARIES npu-test-machine
    OPTIONS -max_len=1024 -len_control=0)
