/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_STATE_H
#define NPU_STATE_H

#include "npu_device.h"

/* These need &npu_device.lock. */
void npu_state_set(struct npu_device *ndev, enum npu_state state);
__printf(3, 4)
void npu_state_fail(struct npu_device *ndev, enum drm_npu_cause cause, const char *format, ...);

#endif /* NPU_STATE_H */
