// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The device's state, and the way by which any part of the driver reports it broken. */

#include <drm/drm_print.h>
#include <drm/npu_coredump.h>

#include "npu_coredump.h"
#include "npu_state.h"
#include "npu_trace.h"

void npu_state_set(struct npu_device *ndev, enum npu_state state)
{
	lockdep_assert_held(&ndev->lock);

	ndev->state = state;
	trace_npu_state(ndev);
	wake_up_all(&ndev->wait);
}

/**
 * npu_state_fail() - Stop trusting the firmware, and have it reloaded
 * @ndev: the device
 * @cause: what the queues that lose jobs are told
 * @format: what was seen, for the log and the core dump
 */
void npu_state_fail(struct npu_device *ndev, enum drm_npu_cause cause, const char *format, ...)
{
	char reason[sizeof_field(struct npu_dump_header, reason)];
	va_list args;

	if (!npu_is_listening(ndev))
		return;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	drm_err(&ndev->drm, "%s; resetting the device\n", reason);

	/* Whoever is booting the device deals with a failure to boot. */
	if (ndev->state == NPU_STATE_RUNNING) {
		npu_coredump_capture(ndev, cause, reason);
		queue_work(ndev->recovery_wq, &ndev->recovery.reload);
	}
	ndev->recovery.cause = cause;
	npu_state_set(ndev, NPU_STATE_STOPPING);
}
