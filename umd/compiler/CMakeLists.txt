# SPDX-License-Identifier: MIT
# npu-compiler: everything from a model's bytes to a program. It knows no back end.

find_program(NPU_FLATC flatc REQUIRED)
find_path(NPU_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
find_library(NPU_FLATBUFFERS_LIB flatbuffers REQUIRED)
find_path(NPU_FP16_INCLUDE fp16.h REQUIRED)
find_path(NPU_GEMMLOWP_INCLUDE gemmlowp/fixedpoint/fixedpoint.h REQUIRED)
find_path(NPU_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

set(umd "${PROJECT_SOURCE_DIR}/umd")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
foreach(schema IN ITEMS import/tflite/model program/container recipe/recipe)
    cmake_path(GET schema FILENAME name)
    add_custom_command(OUTPUT "${generated}/${name}_generated.h"
        COMMAND "${NPU_FLATC}" --cpp --scoped-enums -o "${generated}" "${umd}/${schema}.fbs"
        DEPENDS "${umd}/${schema}.fbs" VERBATIM)
    list(APPEND headers "${generated}/${name}_generated.h")
endforeach()

# Each source is a file of its own, so that a program carries only the kernels that it uses.
file(GLOB kernels CONFIGURE_DEPENDS "${umd}/kernels/*.c")
set(embedded "")
foreach(source IN LISTS kernels)
    cmake_path(GET source STEM name)
    npu_add_kernels(npu-kernels-${name} OUTPUT "${generated}/${name}.elf" SOURCES "${source}" PLACE 0
        OPTIONS -gline-tables-only "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/="
                -fdebug-compilation-dir=. -Wextra -Wshadow $<$<BOOL:${NPU_WERROR}>:-Werror>)
    string(APPEND embedded "NPU_EMBED(npu_${name}_kernels, \"${generated}/${name}.elf\")\n")
    list(APPEND kernel_files "${generated}/${name}.elf")
    list(APPEND kernel_targets npu-kernels-${name})
endforeach()
file(CONFIGURE OUTPUT "${generated}/built_in_kernels.inc" CONTENT "${embedded}" @ONLY)
set_source_files_properties("${umd}/graph/kernel/built_in.cpp" PROPERTIES
    OBJECT_DEPENDS "${kernel_files}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    "${umd}/graph/*.cpp" "${umd}/import/*.cpp" "${umd}/compiler/*.cpp" "${umd}/program/*.cpp"
    "${umd}/recipe/*.cpp")
# The cache is keyed on the shared library's build id, so it is built there.
list(REMOVE_ITEM sources "${umd}/program/cache.cpp")
add_library(npu-compiler STATIC ${sources} ${headers})
add_dependencies(npu-compiler npu-kernel-runtime ${kernel_targets})
target_include_directories(npu-compiler SYSTEM PRIVATE "${generated}"
    "${NPU_FLATBUFFERS_INCLUDE}" "${NPU_FP16_INCLUDE}" "${NPU_GEMMLOWP_INCLUDE}"
    "${NPU_PROTOZERO_INCLUDE}")
target_link_libraries(npu-compiler PUBLIC fmt::fmt
    PRIVATE PkgConfig::XXHASH "${NPU_FLATBUFFERS_LIB}")
npu_precompile(npu-compiler fmt/ranges.h umd/common/error.hpp umd/graph/builder.hpp
    umd/graph/operator.hpp umd/graph/shapes.hpp umd/program/program.hpp)
