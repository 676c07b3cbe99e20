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

npu_emulated_test(emulated-cli
    ../cli/test_commands.py ../cli/test_errors.py ../cli/test_examples.py ../cli/test_inputs.py
    ../cli/test_labels.py ../cli/test_compile.py ../cli/test_config.py)
npu_emulated_test(emulated-models ../models/test_random_graphs.py)
