# SPDX-License-Identifier: GPL-2.0 OR MIT

# Each file calls only into those above it.
npu-y := \
	npu_trace.o \
	npu_probe_error.o \
	npu_coredump.o \
	npu_state.o \
	npu_mailbox.o \
	npu_fence.o \
	npu_gate.o \
	npu_queue_jobs.o \
	npu_irq.o \
	npu_recovery.o \
	npu_fw.o \
	npu_pm.o \
	npu_pt.o \
	npu_gem.o \
	npu_vm.o \
	npu_job.o \
	npu_queue.o \
	npu_file.o \
	npu_sysfs.o
npu-$(CONFIG_DEBUG_FS) += npu_debugfs.o
npu-y += npu_drv.o
npu-$(CONFIG_PCI_MSI) += npu_pci.o
npu-y += npu_platform.o npu_module.o

obj-$(CONFIG_DRM_ACCEL_NPU) += npu.o

# Runs the probes that npu_compat.h lists.
npu-probes := $(shell sed -n 's|^/\* probe: \(.*\) \*/$$|\1|p' $(src)/npu_compat.h | \
	while read -r macro header pattern; do \
		grep -qszE "$$pattern" $(srctree)/include/$$header && echo -D$$macro; \
	done)

ccflags-y += -I$(src) $(npu-probes)
