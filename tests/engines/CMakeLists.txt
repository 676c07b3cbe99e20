# SPDX-License-Identifier: MIT
add_library(npu-engines-rig STATIC random_commands.cpp random_operands.cpp rig.cpp)
target_link_libraries(npu-engines-rig PUBLIC npu-sim-engines)

npu_host_test(engines-test
    SOURCES tuned_test.cpp
    LIBRARIES npu-engines-rig)
