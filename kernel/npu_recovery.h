/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_RECOVERY_H
#define NPU_RECOVERY_H

#include "npu_device.h"

#define NPU_WATCHDOG_TICK_MS	100
#define NPU_WATCHDOG_TICK	msecs_to_jiffies(NPU_WATCHDOG_TICK_MS)

/* The remedies, mildest first. */
enum npu_recovery_step {
	NPU_RECOVERY_ABORT_QUEUE,
	NPU_RECOVERY_RESET_ENGINES,
	NPU_RECOVERY_RELOAD_FIRMWARE,
};

void npu_recovery_init(struct npu_device *ndev);
void npu_recovery_fini(struct npu_device *ndev);
unsigned int npu_recovery_timeout_ticks(void);
bool npu_recovery_is_debugged(struct npu_device *ndev);

/* These need &npu_device.lock. */
void npu_recovery_arm(struct npu_device *ndev);
void npu_recovery_reset_engines(struct npu_device *ndev);

#endif /* NPU_RECOVERY_H */
