// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Noticing that the device is in trouble, and getting it out. */

#include <linux/moduleparam.h>

#include <drm/drm_print.h>

#include "npu_coredump.h"
#include "npu_irq.h"
#include "npu_job.h"
#include "npu_mailbox.h"
#include "npu_queue.h"
#include "npu_queue_jobs.h"
#include "npu_recovery.h"
#include "npu_state.h"
#include "npu_trace.h"

/**
 * DOC: The watchdog
 *
 * drm_sched's timeout measures how long a job has been with the firmware, which
 * says nothing when queues share the engines, so it is not used. The watchdog
 * looks for a device that has stopped: engines whose progress counter stands
 * still, or firmware that does not answer.
 *
 * It also gives every fence its bound in real time, which a budget of modelled
 * cycles is not. Each tick is charged to the job that is on the engines then, so
 * a job pays for its own turns and never for waiting.
 *
 * It judges by its own ticks and never by a clock. However long a VM is paused
 * or starved, that is one tick, so the device is only blamed for time in which
 * the kernel itself got to run.
 *
 * A debugger may stop the device for as long as it likes, so no tick counts while
 * the device says that it has one. Only the machine's owner can give it one.
 */

#define NPU_LOAD_PERIOD_NS	(NSEC_PER_SEC / 2)

static unsigned int timeout_ms = 4000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms,
		 "How long the engines may stall, or the firmware be silent, before recovery starts (default 4000, at least 400)");

/* The emulated engines need over an hour for the largest cycle budget. */
static unsigned int job_timeout_ms = 2 * 60 * 60 * MSEC_PER_SEC;
module_param(job_timeout_ms, uint, 0644);
MODULE_PARM_DESC(job_timeout_ms,
		 "How long one job may be on the engines in all (default 7200000, at least 400)");

static unsigned int npu_recovery_ticks(unsigned int ms)
{
	return max(ms / NPU_WATCHDOG_TICK_MS, 4U);
}

unsigned int npu_recovery_timeout_ticks(void)
{
	return npu_recovery_ticks(READ_ONCE(timeout_ms));
}

/* Whether the present tick must not count. A device that has gone reads as all ones. */
bool npu_recovery_is_debugged(struct npu_device *ndev)
{
	u32 debug = npu_read(ndev, NPU_REG_DEBUG);

	return debug != NPU_REG_GONE && (debug & NPU_DEBUG_ACTIVE);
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

/* The job that is on the engines, if any. */
static struct npu_job *npu_recovery_active_job(struct npu_device *ndev)
{
	u32 active = npu_read(ndev, NPU_REG_ACTIVE_QUEUE);

	if (!(active & NPU_ACTIVE_VALID))
		return NULL;
	return npu_queue_find_job(ndev, active & NPU_ACTIVE_QUEUE_MASK,
				  npu_read(ndev, NPU_REG_ACTIVE_JOB));
}

static void npu_recovery_abort_queue(struct npu_queue *queue, enum drm_npu_cause cause)
{
	trace_npu_recovery(queue->ndev, NPU_RECOVERY_ABORT_QUEUE);
	queue->ndev->stats.queue_aborts++;
	npu_queue_fail(queue, DRM_NPU_QUEUE_GUILTY, cause);
	npu_queue_abort(queue);
}

static void npu_recovery_abort_culprit(struct npu_device *ndev)
{
	struct npu_job *job = npu_recovery_active_job(ndev);

	/* Without a job it is the firmware that is stuck, and the last step sees to that. */
	if (!job || npu_read(ndev, NPU_REG_PROGRESS) != ndev->recovery.progress)
		return;

	drm_err(&ndev->drm, "a job of %s[%d] makes no progress; aborting its queue\n",
		job->queue->comm, job->queue->pid);
	npu_coredump_capture(ndev, DRM_NPU_CAUSE_HANG, "a job makes no progress");
	npu_recovery_abort_queue(job->queue, DRM_NPU_CAUSE_HANG);
}

static void npu_recovery_check_run_time(struct npu_device *ndev, u64 tick_ns)
{
	struct npu_job *job = ndev->jobs_in_flight ? npu_recovery_active_job(ndev) : NULL;
	unsigned int limit_ms = READ_ONCE(job_timeout_ms);

	if (!job)
		return;

	/* Monitors should see a long job before it ends. One seen just once may be short. */
	if (job->ticks++)
		npu_queue_charge_job(job, job->charged_ns + tick_ns);

	if (job->ticks > npu_recovery_ticks(limit_ms) && !job->queue->error) {
		drm_err_ratelimited(&ndev->drm,
				    "a job of %s[%d] has run for more than job_timeout_ms (%u); aborting its queue\n",
				    job->queue->comm, job->queue->pid, limit_ms);
		npu_recovery_abort_queue(job->queue, DRM_NPU_CAUSE_TIMEOUT);
	}
}

/* Returns the length of the tick that has just ended, less any long pause. */
static u64 npu_recovery_measure_tick(struct npu_recovery *recovery)
{
	u64 previous = recovery->tick_time;

	recovery->tick_time = ktime_get_ns();
	return min_t(u64, recovery->tick_time - previous, NSEC_PER_SEC);
}

static void npu_recovery_sample_load(struct npu_device *ndev)
{
	struct npu_recovery *recovery = &ndev->recovery;
	u64 elapsed = recovery->tick_time - recovery->load_time;
	u64 busy = ndev->stats.busy_ns - recovery->load_busy_ns;

	if (elapsed < NPU_LOAD_PERIOD_NS)
		return;

	ndev->stats.busy_percent = DIV64_U64_ROUND_CLOSEST(100 * min(busy, elapsed), elapsed);
	recovery->load_time = recovery->tick_time;
	recovery->load_busy_ns = ndev->stats.busy_ns;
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
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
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
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
			       "the firmware does not answer its heartbeat");
	}
}

static void npu_recovery_check_requests(struct npu_device *ndev, unsigned int timeout)
{
	struct npu_request *request;

	/* An abort rightly waits for hung engines, so let their recovery run its course. */
	list_for_each_entry(request, &ndev->mailbox.requests, link)
		if (++request->ticks >= 3 * timeout)
			npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
				       "the firmware does not answer a request of type %u",
				       request->type);
}

static void npu_recovery_tick(struct work_struct *work)
{
	struct npu_device *ndev = container_of(work, struct npu_device, recovery.watchdog.work);
	unsigned int timeout = npu_recovery_timeout_ticks();
	bool counts;

	guard(spinlock_irq)(&ndev->lock);

	/* Any of these steps may fail the device. */
	if (ndev->state == NPU_STATE_RUNNING)
		npu_irq_poll(ndev);
	counts = ndev->state == NPU_STATE_RUNNING && !npu_recovery_is_debugged(ndev);
	if (counts)
		npu_recovery_check_heartbeat(ndev, timeout);
	if (counts && ndev->state == NPU_STATE_RUNNING)
		npu_recovery_check_progress(ndev, timeout);
	if (ndev->state == NPU_STATE_RUNNING) {
		u64 tick_ns = npu_recovery_measure_tick(&ndev->recovery);

		if (counts) {
			npu_recovery_check_run_time(ndev, tick_ns);
			npu_recovery_check_requests(ndev, timeout);
		}
		npu_recovery_sample_load(ndev);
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
	recovery->tick_time = ktime_get_ns();
	recovery->load_time = recovery->tick_time;
	recovery->load_busy_ns = ndev->stats.busy_ns;
	queue_delayed_work(ndev->recovery_wq, &recovery->watchdog, NPU_WATCHDOG_TICK);
}

void npu_recovery_init(struct npu_device *ndev)
{
	INIT_DELAYED_WORK(&ndev->recovery.watchdog, npu_recovery_tick);
}

/* The state is GONE, so nothing queues these again. */
void npu_recovery_fini(struct npu_device *ndev)
{
	cancel_delayed_work_sync(&ndev->recovery.watchdog);
	cancel_work_sync(&ndev->recovery.reload);
}
