# SPDX-License-Identifier: MIT
# libggml-npu.so, a backend for llama.cpp, and links to that llama.cpp's programs.

set(source "${NPU_SETUP_CACHE}/llama-source")
set(built "${NPU_SETUP_CACHE}/llama")
if(NOT EXISTS "${source}/ggml" OR NOT EXISTS "${built}/libggml-base.so")
    npu_left_out("the llama.cpp backend" "./dev build --all builds the llama.cpp that it is for")
    return()
endif()

add_library(ggml-npu MODULE
    backend.cpp block_types.cpp buffers.cpp builder.cpp device.cpp registry.cpp split.cpp
    translate.cpp ops/attention.cpp ops/elementwise.cpp ops/matrix.cpp ops/rope.cpp
    ops/sorting.cpp)
target_include_directories(ggml-npu SYSTEM PRIVATE "${source}/ggml/include" "${source}/ggml/src")
target_link_libraries(ggml-npu PRIVATE npu::umd fmt::fmt "${built}/libggml-base.so")
target_link_options(ggml-npu PRIVATE -Wl,--no-undefined)
# Only the repacking of weights is hot.
target_compile_options(ggml-npu PRIVATE -O1)
set_source_files_properties(block_types.cpp PROPERTIES COMPILE_OPTIONS -O2)
npu_python_library(ggml-npu)

foreach(program IN ITEMS llama-bench llama-completion llama-perplexity llama-quantize
                         test-backend-ops)
    file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    file(CREATE_LINK "${built}/${program}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program}" SYMBOLIC)
endforeach()
