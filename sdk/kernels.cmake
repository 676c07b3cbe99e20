# SPDX-License-Identifier: MIT
# npu_add_kernels(), for this project and for those that find it installed.

cmake_policy(VERSION 3.25)

# npu_add_kernels(TARGET OUTPUT file.elf SOURCES file... [OPTIONS flag...] [PLACE number])
#
# Compiles C sources into one file of kernels, as `npu cc` does. OUTPUT is taken from the current
# build folder, and TARGET's property NPU_KERNELS_FILE has its whole path. OPTIONS go to clang.
# PLACE chooses the code's address, by which a debugger tells files apart: 0 is for the library's
# own kernels, and by default one of the other 4095 is derived from TARGET.
function(npu_add_kernels target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT;PLACE" "SOURCES;OPTIONS")
    if(NOT arg_OUTPUT OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "Usage: npu_add_kernels(TARGET OUTPUT file.elf SOURCES file... "
                            "[OPTIONS flag...] [PLACE number])")
    endif()
    if(NOT DEFINED arg_PLACE)
        string(SHA256 hash "${target}")
        string(SUBSTRING "${hash}" 0 7 hash)
        math(EXPR arg_PLACE "1 + 0x${hash} % 4095")
    elseif(NOT arg_PLACE MATCHES "^(0|[1-9][0-9]*)$" OR arg_PLACE GREATER 4095)
        message(FATAL_ERROR "${target}: PLACE is ${arg_PLACE}, and must be from 0 to 4095")
    endif()
    cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
    cmake_path(GET arg_OUTPUT PARENT_PATH folder)
    set(sdk "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")

    _npu_add_kernel_runtime()
    get_target_property(runtime npu-kernel-runtime NPU_OBJECTS)
    set(objects "")
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source STEM stem)
        list(LENGTH objects index)
        set(object "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/${index}-${stem}.o")
        _npu_compile_for_cores("${source}" "${object}" ${arg_OPTIONS} -gdwarf-4 -gz=none)
        list(APPEND objects "${object}")
    endforeach()
    add_custom_command(OUTPUT "${arg_OUTPUT}"
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND "${NPU_KERNEL_CC}" "--config=${sdk}/clang.cfg" -Qunused-arguments ${arg_OPTIONS}
                -gz=none -Wl,--defsym=__npu_place=${arg_PLACE} ${objects} ${runtime}
                -o "${arg_OUTPUT}"
        DEPENDS ${objects} ${runtime} "${sdk}/kernel.ld"
        COMMENT "Linking the kernels of ${target}"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${target} ALL DEPENDS "${arg_OUTPUT}")
    add_dependencies(${target} npu-kernel-runtime)
    set_target_properties(${target} PROPERTIES NPU_KERNELS_FILE "${arg_OUTPUT}")
endfunction()

function(_npu_compile_for_cores source object)
    set(sdk "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    cmake_path(GET object PARENT_PATH folder)
    cmake_path(GET source FILENAME name)
    add_custom_command(OUTPUT "${object}"
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND "${NPU_KERNEL_CC}" "--config=${sdk}/clang.cfg" -Qunused-arguments ${ARGN}
                -MD -MF "${object}.d" -c "${source}" -o "${object}"
        DEPENDS "${source}" "${sdk}/clang.cfg" "${sdk}/runtime.cfg"
        DEPFILE "${object}.d"
        COMMENT "Compiling ${name} for the kernel cores"
        COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# A build has one copy of the runtime's objects, which the first call adds.
function(_npu_add_kernel_runtime)
    if(TARGET npu-kernel-runtime)
        return()
    endif()
    _npu_find_kernel_compiler()
    set(sdk "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    file(GLOB sources CONFIGURE_DEPENDS "${sdk}/runtime/*.c")
    set(objects "")
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM stem)
        set(object "${CMAKE_CURRENT_BINARY_DIR}/npu-kernel-runtime.dir/${stem}.npu-runtime.o")
        _npu_compile_for_cores("${source}" "${object}" "--config=${sdk}/runtime.cfg" ${ARGN})
        list(APPEND objects "${object}")
    endforeach()
    add_custom_target(npu-kernel-runtime DEPENDS ${objects})
    set_target_properties(npu-kernel-runtime PROPERTIES NPU_OBJECTS "${objects}")
endfunction()

# Sets `result` to false unless both this clang and the lld that it runs are version 19 or later.
function(_npu_check_kernel_compiler result clang)
    execute_process(COMMAND "${clang}" -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
    execute_process(COMMAND "${clang}" --target=riscv32-unknown-elf -fuse-ld=lld -nostdlib
        -Wl,--version OUTPUT_VARIABLE linker ERROR_QUIET)
    if(NOT (version VERSION_GREATER_EQUAL 19 AND linker MATCHES "LLD (19|[2-9][0-9])\\."))
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

function(_npu_find_kernel_compiler)
    if(NOT NPU_KERNEL_CC AND NOT "$ENV{NPU_CLANG}" STREQUAL "")
        set(names "$ENV{NPU_CLANG}")
    else()
        set(names clang)
        foreach(version RANGE 19 40)
            list(PREPEND names clang-${version})
        endforeach()
    endif()
    find_program(NPU_KERNEL_CC NAMES ${names} VALIDATOR _npu_check_kernel_compiler
        NO_CMAKE_FIND_ROOT_PATH DOC "The clang for kernels: version 19 or later, with lld")
    set(usable "${NPU_KERNEL_CC}")
    if(usable)
        _npu_check_kernel_compiler(usable "${NPU_KERNEL_CC}")
    endif()
    if(NOT usable)
        message(FATAL_ERROR "Kernels need clang and lld, version 19 or later: install Debian's "
                            "clang-19 and lld-19, or set NPU_KERNEL_CC to such a clang.")
    endif()
endfunction()
