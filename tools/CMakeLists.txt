# SPDX-License-Identifier: MIT

add_subdirectory(npu)

set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
    set(cache_home "$ENV{HOME}/.cache")
endif()
set(NPU_SETUP_CACHE "${cache_home}/npu-stack" CACHE PATH "Where ./dev keeps what it fetches")

# The guest runs the host's own programs, and QEMU cannot load a sanitized library.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT NPU_SANITIZE)
    add_subdirectory(vm)
endif()
