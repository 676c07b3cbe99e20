// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Noticing that the device is in trouble, and getting it out. */

#include <linux/moduleparam.h>

#include <drm/drm_print.h>
#include <drm/npu_coredump.h>

#include "npu_coredump.h"
#include "npu_fw.h"
#include "npu_mailbox.h"
#include "npu_queue.h"
#include "npu_recovery.h"
#include "npu_trace.h"

/**
 * DOC: The watchdog
 *
 * drm_sched's timeout measures how long a job has been with the firmware, which
 * says nothing when queues share the engines, so it is not used. The device ends
 * a job that runs too long by its cycle budget. What is left for the watchdog is
 * a device that has stopped: engines whose progress counter stands still, or
 * firmware that does not answer.
 *
 * It counts its own ticks and never reads a clock. However long a VM is paused
 * or starved, that is one tick, so the device is only blamed for time in which
 * the kernel itself got to run.
 */

static unsigned int timeout_ms = 4000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms,
		 "How long the engines may stall, or the firmware be silent, before recovery starts (default 4000, at least 400)");

unsigned int npu_recovery_timeout_ticks(void)
{
	return max(READ_ONCE(timeout_ms) / NPU_WATCHDOG_TICK_MS, 4U);
}

/**
 * npu_recovery_fail() - Stop trusting the firmware, and have it reloaded
 * @ndev: the device
 * @cause: what the queues that lose jobs are told
 * @format: what was seen, for the log and the core dump
 */
void npu_recovery_fail(struct npu_device *ndev, enum drm_npu_cause cause, const char *format, ...)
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
	npu_fw_set_state(ndev, NPU_STATE_STOPPING);
}

/*
 * Suspend or removal may have reset the device since it failed. The lock also
 * waits for npu_recovery_fail(), which may not have set the state yet.
 */
static bool npu_recovery_begin_reload(struct npu_device *ndev)
{
	guard(spinlock_irq)(&ndev->lock);

	if (ndev->state != NPU_STATE_STOPPING)
		return false;

	trace_npu_recovery(ndev, NPU_RECOVERY_RELOAD_FIRMWARE);
	ndev->stats.firmware_reloads++;
	return true;
}

static void npu_recovery_reload(struct work_struct *work)
{
	struct npu_device *ndev = container_of(work, struct npu_device, recovery.reload);
	bool cookie = dma_fence_begin_signalling();

	mutex_lock(&ndev->boot_lock);
	if (npu_recovery_begin_reload(ndev)) {
		npu_fw_halt(ndev);
		npu_fw_start(ndev);
	}
	mutex_unlock(&ndev->boot_lock);

	dma_fence_end_signalling(cookie);
}

/* Fails the device if it has left the bus or its core has stopped. */
void npu_recovery_check_core(struct npu_device *ndev)
{
	if (!npu_is_listening(ndev))
		return;

	switch (npu_read(ndev, NPU_REG_CORE_STATE)) {
	case NPU_REG_GONE:
		npu_recovery_fail(ndev, DRM_NPU_CAUSE_DEVICE_LOST, "the registers read all ones");
		break;
	case NPU_CORE_HALTED:
		npu_recovery_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
				  "firmware trap: %s at pc %#010x, value %#x",
				  npu_trap_cause_name(npu_read(ndev, NPU_REG_TRAP_CAUSE)),
				  npu_read(ndev, NPU_REG_TRAP_PC),
				  npu_read(ndev, NPU_REG_TRAP_VALUE));
		break;
	case NPU_CORE_BOOT_FAILED:
		npu_recovery_fail(ndev, DRM_NPU_CAUSE_FIRMWARE, "the device refused the firmware");
		break;
	}
}

/* Takes the running job, if there is one, off the engines. */
void npu_recovery_reset_engines(struct npu_device *ndev)
{
	struct npu_message message = { .type = NPU_MSG_RESET_ENGINES };

	if (ndev->state != NPU_STATE_RUNNING || ndev->recovery.engine_reset.pending)
		return;

	trace_npu_recovery(ndev, NPU_RECOVERY_RESET_ENGINES);
	ndev->stats.engine_resets++;
	npu_mailbox_request(ndev, &ndev->recovery.engine_reset, &message);
}

/* The queue whose job has been on the engines since the last tick, if any. */
static struct npu_queue *npu_recovery_find_culprit(struct npu_device *ndev)
{
	u32 active = npu_read(ndev, NPU_REG_ACTIVE_QUEUE);
	u32 slot = active & NPU_ACTIVE_QUEUE_MASK;

	if (!(active & NPU_ACTIVE_VALID) || slot >= NPU_MAX_QUEUES ||
	    npu_read(ndev, NPU_REG_PROGRESS) != ndev->recovery.progress)
		return NULL;
	return ndev->queues[slot];
}

static void npu_recovery_abort_culprit(struct npu_device *ndev)
{
	struct npu_queue *queue = npu_recovery_find_culprit(ndev);

	/* Then it is the firmware that is stuck, and the last step sees to that. */
	if (!queue || !queue->in_flight)
		return;

	drm_err(&ndev->drm, "a job of %s[%d] makes no progress; aborting its queue\n",
		queue->comm, queue->pid);
	npu_coredump_capture(ndev, DRM_NPU_CAUSE_HANG, "a job makes no progress");
	trace_npu_recovery(ndev, NPU_RECOVERY_ABORT_QUEUE);
	ndev->stats.queue_aborts++;
	npu_queue_fail(queue, DRM_NPU_QUEUE_GUILTY, DRM_NPU_CAUSE_HANG);
	npu_queue_abort(queue);
}

static void npu_recovery_check_progress(struct npu_device *ndev, unsigned int timeout)
{
	struct npu_recovery *recovery = &ndev->recovery;
	u32 progress = npu_read(ndev, NPU_REG_PROGRESS);

	if (!ndev->jobs_in_flight || progress != recovery->progress) {
		recovery->progress = progress;
		recovery->stalled_ticks = 0;
		recovery->stall_steps = 0;
		return;
	}

	/* While the firmware is silent, a stall may be no fault of the job's. */
	if (recovery->silent_ticks)
		return;

	/* Each remedy gets half a timeout to work before the next is tried. */
	if (++recovery->stalled_ticks < timeout + recovery->stall_steps * (timeout / 2))
		return;

	switch (recovery->stall_steps++) {
	case NPU_RECOVERY_ABORT_QUEUE:
		npu_recovery_abort_culprit(ndev);
		break;
	case NPU_RECOVERY_RESET_ENGINES:
		drm_err(&ndev->drm, "still no progress; resetting the engines\n");
		npu_recovery_reset_engines(ndev);
		break;
	default:
		npu_recovery_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
				  "no progress after a reset of the engines");
	}
}

static void npu_recovery_check_heartbeat(struct npu_device *ndev, unsigned int timeout)
{
	struct npu_recovery *recovery = &ndev->recovery;
	struct npu_shared *shared = ndev->mailbox.shared;

	if (npu_load_acquire(&shared->pong) == recovery->ping) {
		recovery->silent_ticks = 0;
		npu_store_release(&shared->ping, ++recovery->ping);
		npu_write(ndev, NPU_REG_DOORBELL, 1);
	} else if (++recovery->silent_ticks >= timeout) {
		npu_recovery_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
				  "the firmware does not answer its heartbeat");
	}
}

static void npu_recovery_check_requests(struct npu_device *ndev, unsigned int timeout)
{
	struct npu_request *request;

	/* An abort rightly waits for hung engines, so let their recovery run its course. */
	list_for_each_entry(request, &ndev->mailbox.requests, link)
		if (++request->ticks >= 3 * timeout)
			npu_recovery_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
					  "the firmware does not answer a request of type %u",
					  request->type);
}

static void npu_recovery_tick(struct work_struct *work)
{
	struct npu_device *ndev = container_of(work, struct npu_device, recovery.watchdog.work);
	unsigned int timeout = npu_recovery_timeout_ticks();

	guard(spinlock_irq)(&ndev->lock);

	/* Any of these steps may fail the device. */
	if (ndev->state == NPU_STATE_RUNNING)
		npu_mailbox_poll(ndev);
	if (ndev->state == NPU_STATE_RUNNING)
		npu_recovery_check_heartbeat(ndev, timeout);
	if (ndev->state == NPU_STATE_RUNNING)
		npu_recovery_check_progress(ndev, timeout);
	if (ndev->state == NPU_STATE_RUNNING) {
		npu_recovery_check_requests(ndev, timeout);
		queue_delayed_work(ndev->recovery_wq, &ndev->recovery.watchdog, NPU_WATCHDOG_TICK);
	}
}

/* Starts watching firmware that has just booted. The watchdog stops by itself. */
void npu_recovery_arm(struct npu_device *ndev)
{
	struct npu_recovery *recovery = &ndev->recovery;

	lockdep_assert_held(&ndev->lock);

	recovery->ping = 0;
	recovery->silent_ticks = 0;
	recovery->stalled_ticks = 0;
	recovery->stall_steps = 0;
	queue_delayed_work(ndev->recovery_wq, &recovery->watchdog, NPU_WATCHDOG_TICK);
}

void npu_recovery_init(struct npu_device *ndev)
{
	INIT_DELAYED_WORK(&ndev->recovery.watchdog, npu_recovery_tick);
	INIT_WORK(&ndev->recovery.reload, npu_recovery_reload);
}

/* The state is GONE, so nothing queues these again. */
void npu_recovery_fini(struct npu_device *ndev)
{
	cancel_delayed_work_sync(&ndev->recovery.watchdog);
	cancel_work_sync(&ndev->recovery.reload);
}
