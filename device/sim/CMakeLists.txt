# SPDX-License-Identifier: MIT
add_subdirectory(engines)
add_subdirectory(riscv)
target_link_libraries(npu-sim-engines PUBLIC npu-sim-riscv)

# Apart from the library, so that tests can reach what it does not export.
add_library(npu-sim-objects OBJECT
    api.cpp
    config.cpp
    control/core.cpp
    control/peripherals.cpp
    control/privileged.cpp
    control/window.cpp
    debug/faults.cpp
    debug/gdb/connection.cpp
    debug/gdb/listener.cpp
    debug/gdb/memory.cpp
    debug/gdb/packet.cpp
    debug/gdb/registers.cpp
    debug/gdb/run_state.cpp
    debug/gdb/session.cpp
    debug/gdb/stub.cpp
    debug/gdb/target.cpp
    debug/protocol_trace.cpp
    device.cpp
    host_registers.cpp
    job_unit.cpp
    memory/address_space.cpp
    memory/mmu.cpp
    observe.cpp
    run_control.cpp
    timing.cpp)
target_include_directories(npu-sim-objects PUBLIC include)
target_link_libraries(npu-sim-objects PUBLIC npu-sim-engines fmt::fmt Threads::Threads)

add_library(npu-sim SHARED)
target_link_libraries(npu-sim PRIVATE npu-sim-objects)
target_include_directories(npu-sim PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_options(npu-sim PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(npu-sim PROPERTIES
    SOVERSION 1
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
