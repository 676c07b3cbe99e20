# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(npu-stack VERSION 0.1.0 LANGUAGES C CXX)

option(NPU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NPU_WERROR "Treat compiler warnings as errors" OFF)
set(NPU_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/Toolchain.cmake)

add_subdirectory(firmware)
add_subdirectory(device/sim)
add_subdirectory(umd)
add_subdirectory(tools)
add_subdirectory(examples)

if(NPU_BUILD_TESTS)
    enable_testing()
    include(cmake/Testing.cmake)
    add_subdirectory(tests)
endif()
