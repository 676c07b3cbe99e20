# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds kernel/npu.ko out of tree: make -C KERNEL_BUILD_DIR M=$PWD modules

ifeq ($(shell test $$(($(VERSION) * 1000 + $(PATCHLEVEL))) -ge 6012 && echo y),)
$(error The npu driver needs Linux 6.12 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

export CONFIG_DRM_ACCEL_NPU := m

# In the kernel tree, npu_accel.h lies next to the "drm.h" that it includes.
subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi -idirafter $(srctree)/include/uapi/drm

# sparse does not see guard() unlock. Newer kernels have dropped this check; lockdep does it.
export CHECKFLAGS += -Wno-context

obj-m += kernel/
