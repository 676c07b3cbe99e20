# SPDX-License-Identifier: MIT
# In a cross build, the tests of the npu command find a launcher that starts it in the emulator.

if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
    return()
endif()

set(stand_in "${CMAKE_CURRENT_BINARY_DIR}/build")
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
foreach(program IN ITEMS bin/npu examples/classify examples/command_stream)
    file(GENERATE OUTPUT "${stand_in}/${program}"
        CONTENT "#!/bin/sh\nexec '${emulator}' '${PROJECT_BINARY_DIR}/${program}' \"$@\"\n"
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
file(MAKE_DIRECTORY "${stand_in}")
foreach(folder IN ITEMS firmware lib)
    file(CREATE_LINK "${PROJECT_BINARY_DIR}/${folder}" "${stand_in}/${folder}" SYMBOLIC)
endforeach()
add_dependencies(npu-host-tests
    npu example-classify example-command_stream npu-firmware-other-major npu-firmware-trap)

function(npu_emulated_test name)
    npu_pytest(${name} FILES ${ARGN} ENVIRONMENT "NPU_BUILD=${stand_in}" NPU_RANDOM_GRAPHS=50)
    set_tests_properties(${name} PROPERTIES LABELS host)
endfunction()

set(cli test_commands.py test_errors.py test_examples.py test_inputs.py test_labels.py
    test_compile.py test_config.py)
list(TRANSFORM cli PREPEND ../tools/npu/)
npu_emulated_test(emulated-cli ${cli})
npu_emulated_test(emulated-models ../umd/import/tflite/test_random_graphs.py)
