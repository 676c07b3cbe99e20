# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds kernel/npu.ko out of tree: make -C KERNEL_BUILD_DIR M=$PWD modules

export CONFIG_DRM_ACCEL_NPU := m

subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi
obj-m += kernel/
