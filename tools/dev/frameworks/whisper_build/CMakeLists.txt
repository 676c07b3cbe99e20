# SPDX-License-Identifier: MIT
# Builds an unchanged whisper.cpp, from SOURCE. What reads options and sound files is left
# unoptimised, to save time.
cmake_minimum_required(VERSION 3.25)
project(whisper-for-npu C CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_FLAGS_RELEASE "-DNDEBUG -w")
set(CMAKE_CXX_FLAGS_RELEASE "-DNDEBUG -w")
# A build tree's own search path ends in an empty entry, which means the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_subdirectory("${SOURCE}" whisper EXCLUDE_FROM_ALL)

target_compile_options(ggml-cpu PRIVATE -O3)
target_compile_options(ggml-base PRIVATE -O1)
target_compile_options(whisper PRIVATE -O2)
# Else its sampling would call the programs' unoptimised copies of the same templates.
target_link_options(whisper PRIVATE LINKER:-Bsymbolic-functions)
