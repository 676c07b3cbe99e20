# SPDX-License-Identifier: MIT

set(library)
if(TARGET npu-torch)
    set(library "lib/$<TARGET_FILE_NAME:npu-torch>")
endif()

# pytest's log handler would turn on Dynamo's tracing, and idle OpenMP threads spin.
function(npu_torch_test name label)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ONLY" "ENVIRONMENT")
    set(options -p no:logging)
    if(arg_ONLY)
        list(APPEND options -k "${arg_ONLY}")
    endif()
    npu_pytest(${name} FILES ${arg_UNPARSED_ARGUMENTS} ARGS ${options}
        LABEL ${label} PYTHON python-torch NEEDS ${library}
        ENVIRONMENT OMP_NUM_THREADS=1 ${arg_ENVIRONMENT})
endfunction()

set(slow "compiled_decoding_of_a_padded_batch")
npu_torch_test(pytorch all
    test_control.py test_device.py test_startup.py test_trace.py test_llama.py test_resnet.py
    ONLY "not ${slow}")
file(GLOB compile_tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_compile*.py)
npu_torch_test(pytorch-compile all ${compile_tests})
npu_torch_test(pytorch-differential all
    test_values.py test_errors.py test_fallback.py test_opinfo.py test_sampling.py
    test_selection.py)
npu_torch_test(pytorch-everyday all
    test_autocast.py test_decoding.py test_everyday.py test_random.py test_timing.py)
npu_torch_test(pytorch-models all test_models.py test_pictures.py)
npu_torch_test(pytorch-distilgpt2 long test_distilgpt2.py)
npu_torch_test(pytorch-survey long test_survey.py ENVIRONMENT HF_HUB_OFFLINE=1)
npu_torch_test(pytorch-opinfo long test_opinfo.py ENVIRONMENT NPU_OPINFO_SAMPLES=4)
# Alone, since it adds rules.
npu_torch_test(pytorch-kernels all test_custom_operators.py)
# Alone, since it notes the programs that are compiled, and needs each to be new.
npu_torch_test(pytorch-operators all test_operators.py)
npu_torch_test(pytorch-llama long test_llama.py test_smollm.py ONLY "${slow} or test_smollm")

npu_torch_test(pytorch-install all test_install.py ONLY installing)
npu_torch_test(pytorch-rebuild long test_install.py ONLY another_torch)
set_tests_properties(pytorch-install pytorch-rebuild PROPERTIES FIXTURES_REQUIRED wheel)

# Importing Transformers in an emulated guest takes minutes.
npu_torch_test(pytorch-guest long test_guest.py)
