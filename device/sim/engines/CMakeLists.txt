# SPDX-License-Identifier: MIT
add_library(npu-sim-engines STATIC
    ../stream/checker.cpp
    ../stream/command_processor.cpp
    ../stream/cycle_model.cpp
    ../stream/describe.cpp
    ../stream/fetch.cpp
    ../stream/validate_dma.cpp
    ../stream/validate_mac.cpp
    ../stream/validate_vector.cpp
    block_matmul.cpp
    decompressor.cpp
    dma.cpp
    scalar/block_matmul.cpp
    scalar/blocks.cpp
    scalar/mac.cpp
    scalar/pictures.cpp
    stream_matmul.cpp
    weight_feed.cpp
    workers.cpp)
target_link_libraries(npu-sim-engines PRIVATE fmt::fmt Threads::Threads)
# No engine reads errno or the exception flags, and keeping them up prevents vectorisation.
target_compile_options(npu-sim-engines PRIVATE -fno-math-errno -fno-trapping-math)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(avx2_sources
        avx2/block_matmul.cpp
        avx2/blocks.cpp
        avx2/depthwise.cpp
        avx2/elementwise.cpp
        avx2/few_rows.cpp
        avx2/gemm.cpp
        avx2/gemm_kernel.cpp
        avx2/lookup.cpp
        avx2/panels.cpp
        avx2/patches.cpp
        avx2/pool.cpp
        avx2/reduce.cpp
        avx2/resize.cpp
        avx2/results.cpp
        avx2/sums.cpp
        avx2/wide.cpp)
    set(avx512_sources
        avx512/block_matmul.cpp
        avx512/depthwise_bytes.cpp
        avx512/depthwise_floats.cpp
        avx512/elementwise.cpp
        avx512/gemm.cpp
        avx512/gemm_kernel.cpp
        avx512/panels.cpp
        avx512/resize.cpp
        avx512/results.cpp
        avx512/windows.cpp)
    target_sources(npu-sim-engines PRIVATE ${avx2_sources} ${avx512_sources})
    if(NPU_SANITIZE)
        target_compile_definitions(npu-sim-engines PRIVATE NPU_SANITIZED)
    else()
        # They rely on loops being vectorised and short ones unrolled.
        set_source_files_properties(${avx2_sources} ${avx512_sources} PROPERTIES
            COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>")
    endif()
    # gcc 12 takes the undefined vectors in its own AVX-512 header for mistakes.
    set_property(SOURCE ${avx512_sources} APPEND PROPERTY
        COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
endif()
