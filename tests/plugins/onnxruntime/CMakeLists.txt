# SPDX-License-Identifier: MIT
# The provider, against ONNX's own tests and ONNX Runtime's CPU.

npu_pytest(onnx-runtime PYTHON python-onnx LABEL all NEEDS lib/libnpu-onnxruntime.so
    FILES test_conformance.py test_context_models.py test_guest.py test_provider.py
          test_published_models.py test_quantized.py test_sessions.py)
npu_pytest(onnx-shapes PYTHON python-onnx LABEL all NEEDS lib/libnpu-onnxruntime.so
    FILES test_custom_operators.py test_shapes.py test_streaming.py)
npu_pytest(onnx-models PYTHON python-onnx LABEL all NEEDS lib/libnpu-onnxruntime.so
    FILES test_fused_models.py test_quantized_minilm.py test_waiting.py)
npu_pytest(onnx-models.long PYTHON python-onnx LABEL long NEEDS lib/libnpu-onnxruntime.so
    FILES test_quantized_forms.py test_voice.py)
npu_pytest(onnx-decoder PYTHON python-onnx LABEL long NEEDS lib/libnpu-onnxruntime.so
    FILES test_decoder.py)
