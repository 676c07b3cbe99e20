# SPDX-License-Identifier: MIT

foreach(name IN ITEMS classify command_stream)
    add_executable(example-${name} ${name}.cpp)
    target_link_libraries(example-${name} PRIVATE npu::umd)
    set_target_properties(example-${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
endforeach()

set(NPU_EXAMPLE_MODEL "" CACHE FILEPATH "The model to link into the example embedded.c")
if(NPU_EXAMPLE_MODEL)
    add_custom_command(OUTPUT model.c
        COMMAND npu compile "${NPU_EXAMPLE_MODEL}" --emit c --symbol model_program -o model.c
        DEPENDS npu "${NPU_EXAMPLE_MODEL}" VERBATIM)
    add_executable(example-embedded embedded.c model.c)
    target_link_libraries(example-embedded PRIVATE npu::umd)
    set_target_properties(example-embedded PROPERTIES
        OUTPUT_NAME embedded
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
endif()
