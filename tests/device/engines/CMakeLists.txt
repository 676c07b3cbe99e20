# SPDX-License-Identifier: MIT
add_library(npu-engines-rig STATIC random_commands.cpp random_operands.cpp rig.cpp)
target_link_libraries(npu-engines-rig PUBLIC npu-sim-engines)

npu_host_test(engines-test
    SOURCES conversion_test.cpp cycle_model_test.cpp dma_test.cpp elementwise_test.cpp mac_test.cpp
            branch_test.cpp chain_test.cpp fused_test.cpp processor_test.cpp stream_matmul_test.cpp
            tuned_test.cpp validation_test.cpp
            vector_test.cpp
    LIBRARIES npu-engines-rig)
npu_host_test(block-matmul-test SOURCES block_matmul_test.cpp LIBRARIES npu-engines-rig)

npu_fuzz_test(stream-fuzzer
    SOURCES stream_fuzzer.cpp
    LIBRARIES npu-engines-rig
    OPTIONS -max_len=1024)
