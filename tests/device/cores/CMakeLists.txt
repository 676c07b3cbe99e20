# SPDX-License-Identifier: MIT
npu_host_test(launch-test SOURCES launch_test.cpp LIBRARIES npu-engines-rig)

npu_fuzz_test(kernel-code-fuzzer SOURCES launch_fuzzer.cpp LIBRARIES npu-engines-rig
    OPTIONS -max_len=512 RUNS 10000)
