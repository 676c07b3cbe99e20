# SPDX-License-Identifier: MIT

add_executable(npu-vm-init
    channel.cpp
    command.cpp
    control.cpp
    devices.cpp
    file_ports.cpp
    filesystems.cpp
    keeper.cpp
    leftovers.cpp
    main.cpp
    network.cpp
    plan.cpp
    processes.cpp
    relay.cpp
    supervisor.cpp
    system.cpp)
npu_precompile(npu-vm-init)
target_compile_options(npu-vm-init PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
target_link_libraries(npu-vm-init PRIVATE Threads::Threads)
target_link_options(npu-vm-init PRIVATE -static -s)
set_target_properties(npu-vm-init PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
