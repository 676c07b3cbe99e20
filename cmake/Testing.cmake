# SPDX-License-Identifier: MIT
# How tests are declared. Each has one of these labels:
#   host, guest      `./dev test`
#   all, fuzz        `./dev test --all`
#   long, fuzz-long  `./dev test --long`

find_package(GTest REQUIRED)

set(NPU_FUZZ_SECONDS 600 CACHE STRING "How long each long fuzz test runs")
set(NPU_SKIP_UNLESS "${CMAKE_CURRENT_LIST_DIR}/skip-unless.sh")
add_custom_target(npu-host-tests)
add_custom_target(npu-fuzzers)

# CTest names a skipped test but hides the reason, and hides the skips inside a test that passes.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/CTestCustom.cmake" @ONLY CONTENT [=[
set(CTEST_CUSTOM_POST_TEST [["@CMAKE_CURRENT_LIST_DIR@/list-skips.sh" "@PROJECT_BINARY_DIR@"]])
set(ENV{NPU_VM_RO} "$ENV{NPU_CORPUS}")
]=])

# Gives a test its label, its time limit, a folder of its own, and the variables that name its data.
# The compiler verifies its graph after each pass.
# Its guests may read the checkout, the build folder and the corpus.
function(npu_finish_test name label timeout)
    set(folder "${PROJECT_BINARY_DIR}/tests/work/${name}")
    file(MAKE_DIRECTORY "${folder}")
    set(environment
        "NPU_BUILD=${PROJECT_BINARY_DIR}"
        NPU_CACHE=off
        NPU_VERIFY=1
        "NPU_SETUP_CACHE=${NPU_SETUP_CACHE}"
        "NPU_TEFLON=${NPU_SETUP_CACHE}/teflon"
        "NPU_DEMO_PICTURE=${NPU_SETUP_CACHE}/picture/grace_hopper.jpg"
        ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout}
        SKIP_RETURN_CODE 77 WORKING_DIRECTORY "${folder}" ENVIRONMENT "${environment}")
    foreach(shown IN ITEMS "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
        set_property(TEST ${name} APPEND PROPERTY
            ENVIRONMENT_MODIFICATION "NPU_VM_RO=path_list_append:${shown}")
    endforeach()
endfunction()

# npu_test_program(NAME SOURCES file... [LIBRARIES target...]): a GoogleTest program in build/tests/bin.
function(npu_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
    # Optimising test code costs more build time than it saves in run time.
    target_compile_options(${name} PRIVATE -O0)
    list(LENGTH arg_SOURCES count)
    if(count GREATER 3)
        npu_precompile(${name} gmock/gmock.h)
    endif()
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endfunction()

# npu_host_test(NAME SOURCES file... [LIBRARIES target...]): such a program, run on the host.
function(npu_host_test name)
    npu_test_program(${name} ${ARGN})
    add_test(NAME ${name} COMMAND ${name})
    add_dependencies(npu-host-tests ${name})
    npu_finish_test(${name} host 900)
endfunction()

# npu_guest_test(NAME {SOURCES file... [LIBRARIES target...] | COMMAND word...}
#                [VM_ARGS word...] [VARIANTS variant...] [LONG_VARIANTS variant...]
#                [ENVIRONMENT key=value...] [TIMEOUT seconds])
#
# A GoogleTest program, or a command whose first word may be a target, run under npu-vm in a
# folder of its own. Each variant adds the test NAME.VARIANT, and each of LONG_VARIANTS adds
# NAME.VARIANT.long, which has NPU_REPEAT=20. The variants, by their labels:
#   guest  stock, the default
#   all    iommu, debug, debug-iommu, and vfio, which is Debian's QEMU with npu-vfio-user
#   long   vfio-iommu, and those of NPU_ARM64_VARIANTS, for a target that build-arm64/ has too
set(NPU_ARM64_VARIANTS arm64-4K-pci arm64-4K-platform arm64-16K-pci arm64-16K-platform)
function(npu_guest_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT"
        "SOURCES;LIBRARIES;COMMAND;VM_ARGS;VARIANTS;LONG_VARIANTS;ENVIRONMENT")
    if(arg_SOURCES)
        npu_test_program(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES})
        set(arg_COMMAND ${name})
    endif()
    list(POP_FRONT arg_COMMAND program)
    if(NOT arg_VARIANTS AND NOT arg_LONG_VARIANTS)
        set(arg_VARIANTS stock)
    endif()
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 1500)
    endif()
    # npu-vm's own limit comes first, since it prints the kernel's log.
    math(EXPR ctest_timeout "${arg_TIMEOUT} + 300")

    list(TRANSFORM arg_LONG_VARIANTS APPEND .long)
    foreach(variant IN LISTS arg_VARIANTS arg_LONG_VARIANTS)
        if(NOT variant MATCHES "^(stock|iommu|(debug|vfio)(-iommu)?|arm64-.*)(\\.long)?$")
            message(FATAL_ERROR "${name}: there is no variant ${variant}")
        endif()
        set(options --timeout ${arg_TIMEOUT} ${arg_VM_ARGS})
        set(needs vm)
        set(label all)
        set(environment ${arg_ENVIRONMENT})
        foreach(setting IN LISTS arg_ENVIRONMENT)
            string(REGEX MATCH "^[^=]+" variable "${setting}")
            list(APPEND options --env ${variable})
        endforeach()
        if(variant MATCHES debug)
            list(APPEND options --kernel debug)
            set(needs vm,debug-kernel)
        endif()
        if(variant MATCHES iommu)
            list(APPEND options --iommu)
        endif()
        if(variant MATCHES vfio)
            list(APPEND options --qemu stock)
            set(needs vm,stock-qemu)
        endif()
        set(path "${program}")
        if(variant MATCHES "^arm64-([0-9]+K)-([a-z]+)")
            set(bus ${CMAKE_MATCH_2})
            list(APPEND options --arch arm64 --pages ${CMAKE_MATCH_1})
            list(TRANSFORM options APPEND ",bus=${bus}" REGEX "threads=")
            set(needs vm,arm64)
            set(path "${PROJECT_SOURCE_DIR}/build-arm64/tests/bin/${program}")
        elseif(TARGET "${program}")
            set(path "$<TARGET_FILE:${program}>")
        endif()
        if(variant MATCHES "arm64|vfio-iommu")
            set(label long)
        endif()
        if(variant MATCHES long)
            set(label long)
            list(APPEND environment NPU_REPEAT=20)
        elseif(variant STREQUAL stock)
            set(label guest)
        endif()
        add_test(NAME ${name}.${variant} COMMAND "${NPU_SKIP_UNLESS}" ${needs}
            "${PROJECT_BINARY_DIR}/bin/npu-vm" ${options} -- "${path}" ${arg_COMMAND})
        npu_finish_test(${name}.${variant} ${label} ${ctest_timeout} ${environment})
    endforeach()
endfunction()

# npu_pytest(NAME FILES file... [LABEL label] [ARGS word...] [ENVIRONMENT key=value...]
#            [TIMEOUT seconds] [PYTHON environment] [NEEDS need...])
#
# pytest on the host, in one of the cache's environments: by default, the one with LiteRT. With a
# label other than host (the default) the tests may start npu-vm, and with all or long they may use
# the debug kernel and npu_stack. The test is skipped unless it has each of NEEDS: a path under the
# build folder, or a word of skip-unless.sh.
function(npu_pytest name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL;TIMEOUT;PYTHON" "FILES;ARGS;ENVIRONMENT;NEEDS")
    if(NOT arg_PYTHON)
        set(arg_PYTHON python)
    endif()
    if(NOT arg_LABEL)
        set(arg_LABEL host)
    endif()
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 1800)
    endif()
    set(needs ${arg_PYTHON} ${arg_NEEDS})
    # Only --all builds npu_stack, so the other tests must not find one that it has left.
    set(package "")
    if(arg_LABEL STREQUAL guest)
        list(APPEND needs vm)
    elseif(NOT arg_LABEL STREQUAL host)
        list(APPEND needs vm debug-kernel)
        set(package "${PROJECT_BINARY_DIR}/python")
    endif()
    list(JOIN needs , needs)
    list(TRANSFORM arg_FILES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    add_test(NAME ${name} COMMAND "${NPU_SKIP_UNLESS}" ${needs}
        "${NPU_SETUP_CACHE}/${arg_PYTHON}/bin/python" -m pytest ${arg_ARGS} ${arg_FILES})
    npu_finish_test(${name} ${arg_LABEL} ${arg_TIMEOUT} "PYTHONPATH=${package}" ${arg_ENVIRONMENT})
    set_property(TEST ${name} APPEND PROPERTY LABELS python)
endfunction()

# npu_fuzz_test(NAME SOURCES file... [LIBRARIES target...] [SEEDS folder] [RUNS count]
#               [OPTIONS flag...])
#
# A libFuzzer target, built only when NPU_SANITIZE has fuzzer-no-link, which takes clang. NAME makes
# RUNS runs (2,000 by default) from a fixed seed, and NAME.long runs for NPU_FUZZ_SECONDS.
function(npu_fuzz_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "SEEDS;RUNS" "SOURCES;LIBRARIES;OPTIONS")
    if(NOT NPU_SANITIZE MATCHES fuzzer)
        # For clang-tidy and editors, which need a compile command.
        add_library(${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
        target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} fmt::fmt)
        return()
    endif()
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} fmt::fmt)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    add_dependencies(npu-fuzzers ${name})
    if(NOT arg_RUNS)
        set(arg_RUNS 2000)
    endif()
    if(arg_SEEDS)
        cmake_path(ABSOLUTE_PATH arg_SEEDS)
        # libFuzzer adds what it finds to the first folder.
        list(APPEND arg_OPTIONS . "${arg_SEEDS}")
    endif()
    # libFuzzer's own status for a finding is 77, which here means a skip.
    list(APPEND arg_OPTIONS -error_exitcode=1)
    add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=${arg_RUNS} ${arg_OPTIONS})
    npu_finish_test(${name} fuzz 900)
    add_test(NAME ${name}.long COMMAND ${name} -max_total_time=${NPU_FUZZ_SECONDS} ${arg_OPTIONS})
    math(EXPR timeout "${NPU_FUZZ_SECONDS} + 900")
    npu_finish_test(${name}.long fuzz-long ${timeout})
endfunction()
