# SPDX-License-Identifier: MIT
add_library(npu-sim-engines STATIC
    ../cores/access_checker.cpp
    ../cores/grid.cpp
    ../cores/image.cpp
    ../cores/kernel_cores.cpp
    ../cores/probe.cpp
    ../cores/report.cpp
    ../cores/services.cpp
    ../stream/checker.cpp
    ../stream/command_processor.cpp
    ../stream/cycle_model.cpp
    ../stream/describe.cpp
    ../stream/fetch.cpp
    ../stream/validate_dma.cpp
    ../stream/validate_launch.cpp
    ../stream/validate_mac.cpp
    ../stream/validate_vector.cpp
    block_matmul.cpp
    decompressor.cpp
    dma.cpp
    fused.cpp
    scalar/block_matmul.cpp
    scalar/blocks.cpp
    scalar/mac.cpp
    scalar/pictures.cpp
    stream_matmul.cpp
    tuned.cpp
    weight_feed.cpp
    workers.cpp)
target_link_libraries(npu-sim-engines PRIVATE fmt::fmt Threads::Threads)
npu_precompile(npu-sim-engines thread fmt/core.h)
# No engine reads errno or the exception flags, and keeping them up prevents vectorisation.
target_compile_options(npu-sim-engines PRIVATE -fno-math-errno -fno-trapping-math)

add_subdirectory(simd)
