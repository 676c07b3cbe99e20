# SPDX-License-Identifier: MIT
# The compiler's results are tested against LiteRT in tests/models. Here its parts are tested apart,
# and its readers are fuzzed.

npu_host_test(compiler-test
    SOURCES allocate_test.cpp support_test.cpp tiler_test.cpp view_test.cpp
    LIBRARIES npu-compiler)

set(seeds "${CMAKE_CURRENT_BINARY_DIR}/seeds")
file(MAKE_DIRECTORY "${seeds}")
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

npu_fuzz_test(model-fuzzer SOURCES fuzz_model.cpp LIBRARIES npu-compiler
    SEEDS "${seeds}" OPTIONS -max_len=8192)
npu_fuzz_test(program-fuzzer SOURCES fuzz_program.cpp LIBRARIES npu-compiler PkgConfig::XXHASH
    SEEDS "${seeds}" OPTIONS -max_len=8192 RUNS 20000)

if(TEST model-fuzzer)
    add_test(NAME fuzz-seeds COMMAND "${NPU_SKIP_UNLESS}" python
        "${NPU_SETUP_CACHE}/python/bin/python" "${PROJECT_SOURCE_DIR}/tests/models/write_fuzz_seeds.py"
        "${seeds}")
    npu_finish_test(fuzz-seeds fuzz 900)
    add_test(NAME fuzz-seeds-onnx COMMAND "${NPU_SKIP_UNLESS}" python-onnx
        "${NPU_SETUP_CACHE}/python-onnx/bin/python"
        "${PROJECT_SOURCE_DIR}/tests/onnx/write_fuzz_seeds.py" "${seeds}")
    npu_finish_test(fuzz-seeds-onnx fuzz 900)
    set_tests_properties(fuzz-seeds fuzz-seeds-onnx PROPERTIES FIXTURES_SETUP fuzz-seeds)
    set_tests_properties(model-fuzzer model-fuzzer.long program-fuzzer program-fuzzer.long
        PROPERTIES FIXTURES_REQUIRED fuzz-seeds)
endif()
