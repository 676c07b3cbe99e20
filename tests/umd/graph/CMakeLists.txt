# SPDX-License-Identifier: MIT
# The graph's operators, with no front end, against NumPy.

npu_pytest(models-graph FILES . LABEL all NEEDS python/npu_stack)
