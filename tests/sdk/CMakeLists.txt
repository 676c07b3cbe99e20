# SPDX-License-Identifier: MIT
# The kernels' runtime under qemu-riscv32, and the two ways to build kernels.

npu_pytest(sdk-runtime FILES
    test_arithmetic.py test_loops.py test_math.py test_printf.py test_strings.py)
npu_pytest(sdk-building FILES test_cc.py test_cmake.py test_header.py)
npu_pytest(sdk-on-device FILES test_on_device.py LABEL all)
