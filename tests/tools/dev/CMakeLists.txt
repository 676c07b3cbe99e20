# SPDX-License-Identifier: MIT

npu_pytest(vm-setup FILES test_setup.py)
npu_pytest(dev-layers FILES test_layers.py)
npu_pytest(vm-lint FILES test_lint.py LABEL long)
