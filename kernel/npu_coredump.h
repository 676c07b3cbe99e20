/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_COREDUMP_H
#define NPU_COREDUMP_H

#include "npu_device.h"

int npu_coredump_init(struct npu_device *ndev);
void npu_coredump_fini(struct npu_device *ndev);
void npu_coredump_capture(struct npu_device *ndev, enum drm_npu_cause cause, const char *reason);

#endif /* NPU_COREDUMP_H */
