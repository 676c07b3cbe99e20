# SPDX-License-Identifier: MIT

foreach(name IN ITEMS classify command_stream)
    add_executable(example-${name} ${name}.cpp)
    target_link_libraries(example-${name} PRIVATE npu-umd)
    set_target_properties(example-${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
endforeach()
