# SPDX-License-Identifier: MIT

set(with_llama PYTHON python-torch NEEDS lib/libggml-npu.so)
npu_pytest(llama-operators FILES test_operators.py LABEL all ${with_llama})
npu_pytest(llama-models FILES test_generation.py test_models.py test_errors.py
    LABEL all ${with_llama})
npu_pytest(llama-programs FILES test_server.py test_own_tree.py LABEL all ${with_llama})
npu_pytest(llama-architectures FILES test_architectures.py LABEL all ${with_llama})
npu_pytest(whisper FILES test_whisper.py LABEL long ${with_llama})
npu_pytest(llama-smollm2 FILES test_smollm2.py LABEL long ${with_llama})
