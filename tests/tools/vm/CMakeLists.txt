# SPDX-License-Identifier: MIT
npu_pytest(vm-qemu-device FILES test_qemu_device.py LABEL guest)
npu_pytest(vm-command FILES test_command.py LABEL guest)
npu_pytest(vm-sharing FILES test_sharing.py LABEL guest)
npu_pytest(vm-isolation.stock FILES test_isolation.py LABEL guest)
npu_pytest(vm-isolation.debug FILES test_isolation.py LABEL all ENVIRONMENT NPU_TEST_KERNEL=debug)
npu_pytest(vm-failures FILES test_failures.py LABEL guest)
npu_pytest(vm-life-cycle FILES test_life_cycle.py LABEL guest)
npu_pytest(vm-debugging FILES test_debugging.py LABEL all)
