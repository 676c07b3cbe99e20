# SPDX-License-Identifier: MIT

set(library)
if(TARGET npu-torch)
    set(library "lib/$<TARGET_FILE_NAME:npu-torch>")
endif()

# pytest's log handler would turn on Dynamo's tracing, and idle OpenMP threads spin.
function(npu_torch_test name label)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ONLY" "")
    npu_pytest(${name} FILES ${arg_UNPARSED_ARGUMENTS} ARGS -p no:logging "-k=${arg_ONLY}"
        LABEL ${label} PYTHON python-torch NEEDS ${library} ENVIRONMENT OMP_NUM_THREADS=1)
endfunction()

npu_torch_test(pytorch all
    test_device.py test_startup.py test_compile.py test_llama.py test_resnet.py)

