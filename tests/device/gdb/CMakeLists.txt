# SPDX-License-Identifier: MIT
npu_host_test(gdb-protocol-test SOURCES protocol_test.cpp remote.cpp LIBRARIES npu-test-machine)

npu_add_kernels(gdb-test-kernels OUTPUT kernels.elf SOURCES kernels.c OPTIONS -O0)
npu_pytest(gdb FILES test_firmware.py test_kernels.py)
npu_pytest(gdb-guest FILES test_guest.py ARGS -k "not stock" LABEL guest)
npu_pytest(gdb-guest.vfio FILES test_guest.py ARGS -k stock LABEL all NEEDS stock-qemu)
