# SPDX-License-Identifier: MIT
# How tests are declared.

find_package(GTest REQUIRED)

# npu_test_program(NAME SOURCES file... [LIBRARIES target...]): a GoogleTest program in build/tests/bin.
function(npu_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
    # Optimising test code costs more build time than it saves in run time.
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endfunction()

# npu_host_test(NAME SOURCES file... [LIBRARIES target...]): such a program, run on the host.
function(npu_host_test name)
    npu_test_program(${name} ${ARGN})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS host TIMEOUT 900)
endfunction()
