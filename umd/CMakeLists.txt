# SPDX-License-Identifier: MIT
# libnpu-umd: the C ABI in api/, over the runtime and the compiler.

add_subdirectory(compiler)

pkg_check_modules(LIBDRM REQUIRED IMPORTED_TARGET libdrm)
pkg_check_modules(LIBUDEV REQUIRED IMPORTED_TARGET libudev)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(npu-umd SHARED
    api/beside.cpp
    api/boundary.cpp
    api/buffer.cpp
    api/compile.cpp
    api/device.cpp
    api/executable.cpp
    api/fence.cpp
    api/graph.cpp
    api/handles.cpp
    api/kernels.cpp
    api/options.cpp
    api/profile.cpp
    api/program.cpp
    api/queue.cpp
    api/source.cpp
    common/log.cpp
    common/os.cpp
    program/cache.cpp
    runtime/allocator.cpp
    runtime/budget.cpp
    runtime/buffer.cpp
    runtime/device.cpp
    runtime/drm/crash_dump.cpp
    runtime/drm/discovery.cpp
    runtime/drm/drm_backend.cpp
    runtime/drm/drm_file.cpp
    runtime/drm/drm_memory.cpp
    runtime/drm/drm_queue.cpp
    runtime/drm/drm_sync.cpp
    runtime/executable.cpp
    runtime/failure.cpp
    runtime/fence.cpp
    runtime/profile.cpp
    runtime/queue.cpp
    runtime/range_allocator.cpp
    runtime/sim/bus.cpp
    runtime/sim/chip.cpp
    runtime/sim/driver.cpp
    runtime/sim/firmware_image.cpp
    runtime/sim/job_ring.cpp
    runtime/sim/page_table.cpp
    runtime/sim/sim_backend.cpp
    runtime/state.cpp
    runtime/timing.cpp)
target_link_libraries(npu-umd PRIVATE
    npu-compiler npu-sim fmt::fmt PkgConfig::LIBDRM PkgConfig::LIBUDEV
    PkgConfig::XXHASH Threads::Threads)
npu_precompile(npu-umd thread umd/common/error.hpp umd/runtime/backend.hpp)
add_library(npu::umd ALIAS npu-umd)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map")
target_link_options(npu-umd PRIVATE "LINKER:--version-script=${exports}" LINKER:--build-id)
set_target_properties(npu-umd PROPERTIES SOVERSION 1 LINK_DEPENDS "${exports}")

set_source_files_properties(api/boundary.cpp PROPERTIES
    COMPILE_DEFINITIONS "NPU_VERSION=\"${PROJECT_VERSION}\"")

set(firmware "${PROJECT_BINARY_DIR}/firmware/npu.bin")
add_dependencies(npu-umd npu-firmware)
set_source_files_properties(runtime/sim/firmware_image.cpp PROPERTIES
    COMPILE_DEFINITIONS "NPU_FIRMWARE_IMAGE=\"${firmware}\""
    OBJECT_DEPENDS "${firmware}")
