# SPDX-License-Identifier: MIT
# The compiler's parts, each apart, and the corners of its results.

npu_host_test(compiler-test
    SOURCES allocate_test.cpp support_test.cpp tiler_test.cpp view_test.cpp
    LIBRARIES npu-compiler)
npu_pytest(models-corners FILES
    test_integer_lstm.py test_limits.py test_passes.py test_special_cases.py test_state.py)
npu_pytest(models-scheduling FILES test_scaling.py test_scheduling.py)
