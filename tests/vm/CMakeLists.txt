# SPDX-License-Identifier: MIT
npu_pytest(vm-setup FILES test_setup.py)
npu_pytest(vm-qemu-device FILES test_qemu_device.py LABEL guest)
npu_pytest(vm-command FILES test_command.py LABEL guest)
npu_pytest(vm-failures FILES test_failures.py LABEL guest)
npu_pytest(vm-life-cycle FILES test_life_cycle.py LABEL guest)
npu_pytest(vm-debugging FILES test_debugging.py LABEL all)
npu_pytest(vm-lint FILES test_lint.py LABEL long)
