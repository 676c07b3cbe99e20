# SPDX-License-Identifier: MIT
# The execution provider for ONNX Runtime. It needs only the headers: nothing of it is linked.

set(NPU_ONNXRUNTIME_INCLUDE "" CACHE PATH
    "The folder with onnxruntime_c_api.h, 1.24 or later, in place of the cache's")
set(headers "${NPU_ONNXRUNTIME_INCLUDE}")
if(NOT headers)
    file(GLOB headers CONFIGURE_DEPENDS "${NPU_SETUP_CACHE}/onnxruntime-headers/include")
endif()
if(NOT headers)
    npu_left_out("the ONNX Runtime provider" "./dev build --all fetches its headers")
    return()
endif()

pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
add_library(npu-onnxruntime MODULE
    context_model.cpp
    custom_ops.cpp
    custom_shapes.cpp
    describe.cpp
    factory.cpp
    kernel.cpp
    operands.cpp
    ort.cpp
    partitions.cpp
    provider.cpp
    ranges.cpp
    session.cpp
    source_graph.cpp
    weight.cpp)
target_include_directories(npu-onnxruntime SYSTEM PRIVATE "${headers}")
target_link_libraries(npu-onnxruntime PRIVATE npu::umd fmt::fmt PkgConfig::XXHASH)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(npu-onnxruntime PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(npu-onnxruntime PROPERTIES LINK_DEPENDS "${exports}")
npu_python_library(npu-onnxruntime)
