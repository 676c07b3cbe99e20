# SPDX-License-Identifier: MIT

npu_pytest(models-public FILES test_public_models.py)
npu_pytest(models-random FILES test_random_graphs.py)
npu_pytest(models-special-values FILES test_special_values.py)
npu_pytest(models-special-values.long FILES test_special_values.py LABEL long
    ENVIRONMENT NPU_SPECIAL_ROUNDS=60)
npu_pytest(models-corners FILES test_limits.py test_passes.py test_special_cases.py test_state.py)
npu_pytest(models-scheduling FILES test_scaling.py test_scheduling.py)
npu_pytest(models-guest FILES test_guest.py LABEL guest)
npu_pytest(models-graph LABEL all NEEDS python/npu_stack
    FILES test_graph_semantics.py test_long_sums.py test_rows_and_blocks.py)
