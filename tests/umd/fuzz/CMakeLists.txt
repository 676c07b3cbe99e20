# SPDX-License-Identifier: MIT
# The library's readers of models, programs and kernels, on damaged files.

set(seeds "${CMAKE_CURRENT_BINARY_DIR}/seeds")
file(MAKE_DIRECTORY "${seeds}")
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

npu_fuzz_test(model-fuzzer SOURCES fuzz_model.cpp LIBRARIES npu-compiler
    SEEDS "${seeds}" OPTIONS -max_len=8192)
npu_fuzz_test(program-fuzzer SOURCES fuzz_program.cpp LIBRARIES npu-compiler PkgConfig::XXHASH
    SEEDS "${seeds}" OPTIONS -max_len=8192 RUNS 20000)

set(kernel_seeds "${CMAKE_CURRENT_BINARY_DIR}/kernel-seeds")
npu_fuzz_test(kernel-file-fuzzer SOURCES fuzz_kernel.cpp LIBRARIES npu-compiler
    SEEDS "${kernel_seeds}" OPTIONS -max_len=16384 RUNS 20000)
if(TEST kernel-file-fuzzer)
    npu_add_kernels(kernel-file-seed OUTPUT "${kernel_seeds}/sample.elf"
        SOURCES ../kernel/sample/first.c ../kernel/sample/second.c)
    add_dependencies(kernel-file-fuzzer kernel-file-seed)
    file(GLOB declarations CONFIGURE_DEPENDS declarations/*.txt)
    file(COPY ${declarations} DESTINATION "${kernel_seeds}")
endif()

if(TEST model-fuzzer)
    set(support "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
    add_test(NAME fuzz-seeds COMMAND "${NPU_SKIP_UNLESS}" python
        "${NPU_SETUP_CACHE}/python/bin/python"
        "${CMAKE_CURRENT_SOURCE_DIR}/write_tflite_seeds.py" "${seeds}")
    npu_finish_test(fuzz-seeds fuzz 900 "${support}")
    add_test(NAME fuzz-seeds-onnx COMMAND "${NPU_SKIP_UNLESS}" python-onnx
        "${NPU_SETUP_CACHE}/python-onnx/bin/python"
        "${CMAKE_CURRENT_SOURCE_DIR}/write_onnx_seeds.py" "${seeds}")
    npu_finish_test(fuzz-seeds-onnx fuzz 900 "${support}")
    set_tests_properties(fuzz-seeds fuzz-seeds-onnx PROPERTIES FIXTURES_SETUP fuzz-seeds)
    set_tests_properties(model-fuzzer model-fuzzer.long program-fuzzer program-fuzzer.long
        PROPERTIES FIXTURES_REQUIRED fuzz-seeds)
endif()
