/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_SYSFS_H
#define NPU_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group npu_device_group;

#endif /* NPU_SYSFS_H */
