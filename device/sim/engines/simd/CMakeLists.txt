# SPDX-License-Identifier: MIT
# The tuned engines: one set of sources, built once for each of the host's instruction sets.

# Only releases from 1.2 on are under a licence that suits QEMU.
function(npu_is_recent_highway result folder)
    file(STRINGS "${folder}/hwy/base.h" minor REGEX "^#define HWY_MINOR ([2-9]|[0-9][0-9])")
    if(NOT minor)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_path(NPU_HIGHWAY_INCLUDE hwy/highway.h VALIDATOR npu_is_recent_highway
    PATHS "${NPU_SETUP_CACHE}/highway/include" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
find_path(NPU_HIGHWAY_INCLUDE hwy/highway.h VALIDATOR npu_is_recent_highway)
if(NOT NPU_HIGHWAY_INCLUDE)
    message(WARNING "The emulator gets only its scalar engines, which are far slower, because the "
        "headers of Highway 1.2 or later are missing. Run ./dev build, or set NPU_HIGHWAY_INCLUDE.")
    return()
endif()

function(npu_tuned_engines name highway_target)
    add_library(npu-sim-${name} OBJECT
        block_matmul.cpp
        blocks.cpp
        chain.cpp
        depthwise.cpp
        depthwise_floats.cpp
        engines.cpp
        few_codes.cpp
        few_rows.cpp
        function_loops.cpp
        gemm.cpp
        gemm_kernel.cpp
        lookup.cpp
        panels.cpp
        pool.cpp
        reduce.cpp
        resize.cpp
        results.cpp
        sums.cpp
        transpose.cpp
        wide.cpp
        widen_panel.cpp
        windows.cpp
        ${ARGN})
    target_include_directories(npu-sim-${name} SYSTEM PRIVATE "${NPU_HIGHWAY_INCLUDE}")
    target_compile_definitions(npu-sim-${name} PRIVATE NPU_TARGET=${name}
        HWY_BASELINE_TARGETS=${highway_target} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES
        HWY_IS_DEBUG_BUILD=0)
    target_compile_options(npu-sim-${name} PRIVATE -fno-math-errno -fno-trapping-math -Wno-psabi)
    npu_precompile(npu-sim-${name} thread hwy/highway.h)
    if(NPU_SANITIZE)
        target_compile_definitions(npu-sim-${name} PRIVATE NPU_SANITIZED)
    else()
        # They rely on loops being vectorised and short ones unrolled.
        target_compile_options(npu-sim-${name} PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O3>")
    endif()
    target_sources(npu-sim-engines PRIVATE $<TARGET_OBJECTS:npu-sim-${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    npu_tuned_engines(narrow HWY_AVX2 winograd.cpp)
    npu_tuned_engines(avx512 HWY_AVX3_DL depthwise_bytes.cpp)
    target_compile_definitions(npu-sim-engines PRIVATE NPU_TUNED_X86)
    # gcc 12 takes the undefined vectors in its own AVX-512 header for mistakes.
    target_compile_options(npu-sim-avx512 PRIVATE
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    npu_tuned_engines(narrow HWY_NEON_WITHOUT_AES winograd.cpp)
    target_compile_definitions(npu-sim-engines PRIVATE NPU_TUNED_ARM)
endif()
