# SPDX-License-Identifier: MIT
# ONNX's files and operators, against ONNX Runtime's CPU.

npu_pytest(onnx-importer PYTHON python-onnx LABEL all
    FILES test_compare.py test_files.py test_layers.py)
npu_pytest(onnx-exactness PYTHON python-onnx LABEL all NEEDS lib/libnpu-onnxruntime.so
    FILES test_beyond_reference.py test_control.py test_differential.py test_exactness.py
          test_resize.py)
npu_pytest(onnx-families PYTHON python-onnx LABEL all NEEDS lib/libnpu-onnxruntime.so
    FILES test_pictures.py test_quantized_nodes.py test_random.py test_structure.py
          test_transformers.py)
npu_pytest(onnx-exactness.long PYTHON python-onnx LABEL long NEEDS lib/libnpu-onnxruntime.so
    FILES test_control.py test_differential.py test_pictures.py test_quantized_nodes.py
          test_resize.py test_transformers.py
    ENVIRONMENT NPU_RANDOM_NODES=300 NPU_RESIZE_PAIRS=2000)
