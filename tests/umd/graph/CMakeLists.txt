# SPDX-License-Identifier: MIT
# The graph's operators, with no front end, against NumPy.

npu_pytest(models-graph LABEL all NEEDS python/npu_stack
    FILES test_every_kind.py test_graph_semantics.py test_long_sums.py test_rows_and_blocks.py)
