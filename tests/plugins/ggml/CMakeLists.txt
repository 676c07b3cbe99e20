# SPDX-License-Identifier: MIT

set(with_llama PYTHON python-torch NEEDS lib/libggml-npu.so)
npu_pytest(llama-operators FILES test_operators.py LABEL all ${with_llama})
npu_pytest(llama-models FILES test_generation.py test_models.py test_errors.py
    LABEL all ${with_llama})
npu_pytest(llama-smollm2 FILES test_smollm2.py LABEL long ${with_llama})
