# SPDX-License-Identifier: MIT
# The npu command and the examples, as a user runs them.

npu_pytest(cli FILES test_commands.py test_errors.py test_examples.py test_inputs.py test_labels.py)
npu_pytest(cli-guest FILES test_on_node.py LABEL guest)
