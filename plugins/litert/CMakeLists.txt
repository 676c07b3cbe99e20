# SPDX-License-Identifier: MIT
# libnpu-litert.so. Of the library it uses the public interface, and the schema of a .tflite file.

find_path(NPU_TFLITE_INCLUDE tensorflow/lite/core/c/builtin_op_data.h
    PATHS "${NPU_SETUP_CACHE}/tflite-headers/include" NO_DEFAULT_PATH
    DOC "The folder with TensorFlow Lite 2.13's headers")
if(NOT NPU_TFLITE_INCLUDE)
    message(STATUS "Leaving out the LiteRT delegate: run ./dev build --all")
    return()
endif()

find_program(NPU_FLATC flatc REQUIRED)
find_path(NPU_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
set(schema "${PROJECT_SOURCE_DIR}/umd/import/tflite/model.fbs")
add_custom_command(OUTPUT model_generated.h
    COMMAND "${NPU_FLATC}" --cpp --scoped-enums "${schema}" DEPENDS "${schema}" VERBATIM)

add_library(npu-litert MODULE
    delegate.cpp
    kernel.cpp
    model_generated.h
    model_writer.cpp
    parameters.cpp
    partition.cpp
    report.cpp
    settings.cpp
    subgraph.cpp)
target_include_directories(npu-litert SYSTEM PRIVATE
    "${CMAKE_CURRENT_BINARY_DIR}" "${NPU_FLATBUFFERS_INCLUDE}" "${NPU_TFLITE_INCLUDE}")
target_link_libraries(npu-litert PRIVATE npu::umd fmt::fmt)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(npu-litert PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
set_target_properties(npu-litert PROPERTIES LINK_DEPENDS "${exports}")
npu_python_library(npu-litert)
