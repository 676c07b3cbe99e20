# SPDX-License-Identifier: MIT
# TFLite's operators, against LiteRT's reference kernels.

npu_pytest(models-random FILES test_bidirectional.py test_complex.py test_random_graphs.py)
npu_pytest(models-special-values FILES test_special_values.py)
npu_pytest(models-special-values.long FILES test_special_values.py LABEL long
    ENVIRONMENT NPU_SPECIAL_ROUNDS=60)
