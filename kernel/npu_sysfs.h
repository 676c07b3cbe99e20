/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_SYSFS_H
#define NPU_SYSFS_H

#include <linux/sysfs.h>

struct device;

/* The kinds of failure that the driver's probe_errors file tells apart. */
#define NPU_PROBE_NO_FIRMWARE		"no-firmware"
#define NPU_PROBE_BAD_FIRMWARE		"bad-firmware"
#define NPU_PROBE_FIRMWARE_VERSION	"firmware-version"
#define NPU_PROBE_DEVICE		"device"

extern const struct attribute_group *npu_device_groups[];
extern const struct attribute_group *npu_driver_groups[];

__printf(4, 5)
int npu_probe_error(struct device *dev, int err, const char *kind, const char *format, ...);
void npu_probe_error_forget(struct device *dev);

#endif /* NPU_SYSFS_H */
