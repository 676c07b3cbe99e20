# SPDX-License-Identifier: MIT
# npu-vfio-user: libnpu-sim behind a socket, for a VMM that knows nothing of it.

# Apart from the program, for the fuzzer.
add_library(npu-vfio-user-objects OBJECT
    channel.cpp config_space.cpp function.cpp guest_memory.cpp session.cpp)
target_link_libraries(npu-vfio-user-objects PUBLIC npu-sim fmt::fmt Threads::Threads)

add_executable(npu-vfio-user control.cpp listener.cpp main.cpp server.cpp)
target_compile_definitions(npu-vfio-user PRIVATE "NPU_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(npu-vfio-user PRIVATE npu-vfio-user-objects)
