# SPDX-License-Identifier: MIT
# What docs/reference/compatibility.md promises. Nothing in the .txt files or stored/ is ever changed.

npu_pytest(compatibility FILES test_interface.py test_python_interface.py test_stored_programs.py)
npu_pytest(compatibility-onnx FILES test_stored_context.py
    LABEL all PYTHON python-onnx NEEDS lib/libnpu-onnxruntime.so)
npu_pytest(compatibility-executorch FILES test_stored_pte.py
    LABEL all NEEDS bin/npu-executorch-run)
