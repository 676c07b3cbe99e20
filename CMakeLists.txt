# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(npu-stack VERSION 0.1.0 LANGUAGES C CXX)

option(NPU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NPU_WERROR "Treat compiler warnings as errors" OFF)
set(NPU_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
    set(cache_home "$ENV{HOME}/.cache")
endif()
set(NPU_SETUP_CACHE "${cache_home}/npu-stack" CACHE PATH "Where ./dev keeps what it fetches")

include(cmake/Toolchain.cmake)

add_subdirectory(firmware)
add_subdirectory(device/sim)
add_subdirectory(umd)
add_subdirectory(tools)
add_subdirectory(examples)

# A stock framework cannot load a sanitized library.
if(NOT NPU_SANITIZE)
    add_subdirectory(python)
    add_subdirectory(plugins)
endif()

if(NPU_BUILD_TESTS)
    enable_testing()
    include(cmake/Testing.cmake)
    add_subdirectory(tests)
endif()
