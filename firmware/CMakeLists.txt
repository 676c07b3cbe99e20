# SPDX-License-Identifier: MIT
# The firmware is for another machine than the rest, so it calls its compiler directly.

find_program(NPU_RISCV_CXX riscv64-unknown-elf-g++ DOC "A g++ for bare RISC-V, or clang++")
if(NOT NPU_RISCV_CXX)
    message(FATAL_ERROR "The firmware needs a RISC-V cross compiler: install Debian's "
                        "gcc-riscv64-unknown-elf, or set NPU_RISCV_CXX to one or to clang++.")
endif()
cmake_path(GET NPU_RISCV_CXX FILENAME compiler)
if(compiler MATCHES clang)
    find_program(NPU_RISCV_OBJCOPY llvm-objcopy REQUIRED)
    set(machine --target=riscv32-unknown-elf -march=rv32imc -mno-relax -fuse-ld=lld)
else()
    find_program(NPU_RISCV_OBJCOPY riscv64-unknown-elf-objcopy REQUIRED)
    set(machine -march=rv32imc_zicsr -fno-tree-loop-distribute-patterns)
endif()
set_property(GLOBAL PROPERTY NPU_RISCV_FLAGS ${machine})

# npu_firmware_image(TARGET FILE name [SOURCES file...] [DEFINITIONS name=value...]) links SOURCES,
# by default the firmware's own, with runtime/ into build/firmware/name.elf and name.bin.
function(npu_firmware_image target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILE" "SOURCES;DEFINITIONS")
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    set(output "${PROJECT_BINARY_DIR}/firmware/${arg_FILE}")

    if(NOT arg_SOURCES)
        set(arg_SOURCES dispatcher.cpp mailbox.cpp main.cpp scheduler.cpp)
        list(TRANSFORM arg_SOURCES PREPEND "${here}/")
    endif()
    set(runtime header.cpp log.cpp memory.cpp start.S trap.cpp)
    list(TRANSFORM runtime PREPEND "${here}/runtime/")
    file(GLOB_RECURSE headers "${here}/*.hpp" "${PROJECT_SOURCE_DIR}/include/hw/*.h")

    list(APPEND arg_DEFINITIONS "NPU_FW_VERSION=\"${PROJECT_VERSION}\"")
    list(TRANSFORM arg_DEFINITIONS PREPEND -D)
    get_property(machine GLOBAL PROPERTY NPU_RISCV_FLAGS)
    set(flags
        ${machine} -mabi=ilp32 -std=c++20 -O3 -funroll-loops -g -ffreestanding -nostdlib
        -fno-exceptions -fno-rtti -fno-threadsafe-statics
        -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${NPU_WERROR}>:-Werror>
        "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/="
        "-I${PROJECT_SOURCE_DIR}" "-I${PROJECT_SOURCE_DIR}/include")

    add_custom_command(
        OUTPUT "${output}.bin" "${output}.elf"
        BYPRODUCTS "${output}.ld"
        COMMAND "${NPU_RISCV_CXX}" -E -P -x c -ffreestanding
                -imacros "${PROJECT_SOURCE_DIR}/include/hw/core.h"
                "${here}/runtime/layout.ld" -o "${output}.ld"
        COMMAND "${NPU_RISCV_CXX}" ${flags} ${arg_DEFINITIONS} ${runtime} ${arg_SOURCES}
                -T "${output}.ld" -o "${output}.elf"
        COMMAND "${NPU_RISCV_OBJCOPY}" -O binary "${output}.elf" "${output}.bin"
        DEPENDS ${runtime} ${arg_SOURCES} ${headers} "${here}/runtime/layout.ld"
        COMMENT "Building firmware/${arg_FILE}.bin"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${target} ALL DEPENDS "${output}.bin")
endfunction()

npu_firmware_image(npu-firmware FILE npu)
