# SPDX-License-Identifier: MIT
# libnpu-litert.so. It needs only LiteRT's headers: nothing of it is linked.

find_path(NPU_TFLITE_INCLUDE tensorflow/lite/core/c/builtin_op_data.h
    PATHS "${NPU_SETUP_CACHE}/tflite-headers/include" NO_DEFAULT_PATH
    DOC "The folder with TensorFlow Lite 2.13's headers")
if(NOT NPU_TFLITE_INCLUDE)
    npu_left_out("the LiteRT delegate" "./dev build --all fetches its headers")
    return()
endif()

add_library(npu-litert MODULE
    delegate.cpp kernel.cpp model.cpp partition.cpp report.cpp source.cpp subgraph.cpp)
target_include_directories(npu-litert SYSTEM PRIVATE "${NPU_TFLITE_INCLUDE}")
target_link_libraries(npu-litert PRIVATE npu::umd fmt::fmt ${CMAKE_DL_LIBS})

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(npu-litert PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
set_target_properties(npu-litert PROPERTIES LINK_DEPENDS "${exports}")
npu_python_library(npu-litert)
