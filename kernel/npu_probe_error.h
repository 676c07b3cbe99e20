/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PROBE_ERROR_H
#define NPU_PROBE_ERROR_H

#include <linux/compiler_attributes.h>

struct bus_type;
struct device;
struct notifier_block;

/* The kinds of failure that npu_probe_error/kind tells apart. */
#define NPU_PROBE_NO_FIRMWARE		"no-firmware"
#define NPU_PROBE_BAD_FIRMWARE		"bad-firmware"
#define NPU_PROBE_FIRMWARE_VERSION	"firmware-version"
#define NPU_PROBE_DMA			"dma"
#define NPU_PROBE_DEVICE		"device"

int npu_probe_error_init(const struct bus_type *bus, struct notifier_block *block);
void npu_probe_error_exit(const struct bus_type *bus, struct notifier_block *block);

__printf(4, 5)
int npu_probe_error(struct device *dev, int err, const char *kind, const char *format, ...);

#endif /* NPU_PROBE_ERROR_H */
