# SPDX-License-Identifier: MIT
# libggml-npu.so, a backend for llama.cpp, and links to that llama.cpp's programs.

find_program(NPU_PYTHON python3 HINTS /usr/bin)
if(NOT NPU_PYTHON)
    npu_left_out("the llama.cpp backend" "its build needs python3")
    return()
endif()
include(command.cmake)

set(built "${NPU_SETUP_CACHE}/llama")
if(NOT EXISTS "${NPU_SETUP_CACHE}/llama-source/ggml" OR NOT EXISTS "${built}/libggml-base.so")
    npu_left_out("the llama.cpp backend" "./dev build --all builds the llama.cpp that it is for")
    return()
endif()

# The folder's name ends in the commit. The glob notices a move to another one.
file(GLOB fetched CONFIGURE_DEPENDS "${NPU_SETUP_CACHE}/store/llama-source-*/LICENSE")
file(REAL_PATH "${NPU_SETUP_CACHE}/llama-source" source)
string(REGEX MATCH "[0-9a-f]+$" commit "${source}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS build_backend.py)
execute_process(
    COMMAND "${NPU_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/build_backend.py" "${source}" "${commit}"
    OUTPUT_VARIABLE revision COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ggml-npu-revision.h CONTENT "@revision@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ggml-npu MODULE ${sources})
target_include_directories(ggml-npu SYSTEM PRIVATE
    "${CMAKE_CURRENT_BINARY_DIR}" "${source}/ggml/include" "${source}/ggml/src")
target_link_libraries(ggml-npu PRIVATE npu::umd fmt::fmt)
# The name of ggml's library changes with its version. If the backend needed it, the loader would
# fail before the backend could say which revision it is for. It skips an auxiliary one that it
# cannot find, and otherwise searches it, even if Python has loaded it privately.
string(REGEX MATCH "VERSION \"([0-9]+)" _ "${revision}")
target_link_options(ggml-npu PRIVATE "LINKER:--auxiliary=libggml-base.so.${CMAKE_MATCH_1}")
# Only the repacking of weights is hot.
target_compile_options(ggml-npu PRIVATE -O1)
list(FILTER sources INCLUDE REGEX "/block_[^/]*$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
npu_precompile(ggml-npu npu/npu.hpp)
npu_python_library(ggml-npu)

foreach(program IN ITEMS llama-bench llama-cli llama-completion llama-perplexity llama-quantize
                         llama-server test-backend-ops)
    file(CREATE_LINK "${built}/${program}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program}" SYMBOLIC)
endforeach()
