# SPDX-License-Identifier: MIT

add_subdirectory(bench)
add_subdirectory(npu)

# The guest runs the host's own programs, and QEMU cannot load a sanitized library.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT NPU_SANITIZE)
    add_subdirectory(vm)
endif()
