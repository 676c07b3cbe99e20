# SPDX-License-Identifier: MIT
# The manual's links and lists, and its commands, run as they are written.

if(NOT NPU_SANITIZE)
    npu_pytest(manual FILES test_pages.py)
    npu_pytest(manual-operators FILES test_operator_lists.py ARGS -k "test_the_graph or test_tflite")
    npu_pytest(manual-onnx FILES test_operator_lists.py ARGS -k test_onnx
        LABEL all PYTHON python-onnx)
    npu_pytest(manual-aten FILES test_operator_lists.py ARGS -k test_aten
        LABEL all PYTHON python-torch)
    npu_pytest(manual-gdb FILES test_debugging_firmware.py ARGS -k process)
    npu_pytest(manual-gdb.guest FILES test_debugging_firmware.py ARGS -k guest LABEL all)
    npu_pytest(manual-kernels FILES test_kernel_tutorial.py LABEL all)
    # Some of them configure and build again, which no other test may see half done.
    npu_pytest(manual-commands FILES test_commands.py LABEL guest)
    set_tests_properties(manual-commands PROPERTIES RUN_SERIAL ON)
endif()
