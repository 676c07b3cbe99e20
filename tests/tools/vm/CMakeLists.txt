# SPDX-License-Identifier: MIT
npu_pytest(vm-qemu-device FILES test_qemu_device.py LABEL guest)
npu_pytest(vm-command FILES test_command.py LABEL guest)
npu_pytest(vm-sharing FILES test_sharing.py LABEL guest)
npu_pytest(vm-isolation.stock FILES test_isolation.py LABEL guest)
npu_pytest(vm-isolation.debug FILES test_isolation.py LABEL long
    ENVIRONMENT "NPU_TEST_MACHINE=--kernel debug")
npu_pytest(vm-isolation.vfio FILES test_isolation.py LABEL all NEEDS stock-qemu
    ENVIRONMENT "NPU_TEST_MACHINE=--qemu stock")
npu_pytest(vm-failures FILES test_failures.py LABEL guest)
npu_pytest(vm-life-cycle FILES test_life_cycle.py LABEL guest)
npu_pytest(vm-debugging FILES test_debugging.py LABEL all)
npu_pytest(vm-file-server FILES test_file_server.py)
npu_pytest(vm-kept FILES test_kept.py LABEL guest)
npu_pytest(vm-kept.vfio FILES test_kept.py LABEL long NEEDS stock-qemu
    ENVIRONMENT "NPU_TEST_MACHINE=--qemu stock")
npu_pytest(vm-stock-qemu FILES test_stock_qemu.py LABEL all NEEDS stock-qemu)
npu_pytest(vm-arm64 FILES test_arm64.py LABEL long NEEDS arm64)
