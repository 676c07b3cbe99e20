# SPDX-License-Identifier: MIT
# The ExecuTorch backend, against the C++ runtime in the stock wheel.

set(NPU_EXECUTORCH "" CACHE PATH "The executorch package's folder, in place of the cache's")
set(package "${NPU_EXECUTORCH}")
if(NOT package)
    file(GLOB package CONFIGURE_DEPENDS
        "${NPU_SETUP_CACHE}/python-torch/lib/python3*/site-packages/executorch")
endif()
if(NOT package)
    file(GLOB package "${NPU_SETUP_CACHE}/python-executorch/lib/python3*/site-packages/executorch")
endif()
if(NOT package)
    npu_left_out("the ExecuTorch backend" "./dev build --all fetches its headers")
    return()
endif()
file(STRINGS "${package}/version.py" version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")

# The wheel's own targets need CMake 3.28.
add_library(executorch-runtime INTERFACE)
target_include_directories(executorch-runtime SYSTEM INTERFACE
    "${package}/include" "${package}/include/executorch/runtime/core/portable_type/c10")
target_compile_definitions(executorch-runtime INTERFACE
    C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED)
target_link_libraries(executorch-runtime INTERFACE "${package}/lib/libexecutorch.so")

# The kernels, for what is not delegated, register themselves, so nothing refers to them.
add_library(executorch-kernels INTERFACE)
target_link_libraries(executorch-kernels INTERFACE -Wl,--no-as-needed
    "${package}/lib/libexecutorch_kernels_optimized.so"
    "${package}/lib/libexecutorch_kernels_quantized.so")

add_library(npu-executorch SHARED backend.cpp delegate.cpp extents.cpp)
target_compile_definitions(npu-executorch PRIVATE NPU_EXECUTORCH_VERSION="${version}")
target_link_libraries(npu-executorch PUBLIC npu::umd executorch-runtime)
set_target_properties(npu-executorch PROPERTIES INSTALL_RPATH "$ORIGIN/../../executorch/lib")
npu_python_library(npu-executorch)
