# SPDX-License-Identifier: MIT
# npu quantize and the report on a pair of models, against LiteRT and ONNX Runtime.

set(with_quantizers PYTHON python-quantize NEEDS python/npu_stack)
npu_pytest(quantize FILES test_errors.py test_goals.py test_report.py test_transformer.py
    LABEL all ${with_quantizers})
npu_pytest(quantize-models FILES test_models.py LABEL all ${with_quantizers})
