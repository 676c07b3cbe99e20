// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A queue's jobs, from being accepted until their fences signal. */

#include <drm/drm_print.h>

#include <hw/commands.h>

#include "npu_fence.h"
#include "npu_file.h"
#include "npu_gate.h"
#include "npu_job.h"
#include "npu_mailbox.h"
#include "npu_queue.h"
#include "npu_queue_jobs.h"
#include "npu_trace.h"
#include "npu_vm.h"

/**
 * DOC: Finishing jobs
 *
 * Only the oldest job of a queue ever finishes, so fences signal in order, and a
 * job that was sent finishes only when the firmware has answered it or the
 * device has been reset, so a signalled fence means that the device is done.
 *
 * A queue that fails or is destroyed is closed, and sends nothing more. Its
 * other jobs still wait their turn in the scheduler, and are cancelled where
 * they would have been sent. So no fence signals ahead of those it waited for.
 */

static const u32 npu_job_priorities[] = {
	[DRM_NPU_PRIORITY_LOW] = NPU_JOB_PRIORITY_LOW,
	[DRM_NPU_PRIORITY_NORMAL] = NPU_JOB_PRIORITY_NORMAL,
	[DRM_NPU_PRIORITY_HIGH] = NPU_JOB_PRIORITY_HIGH,
};

static const int npu_cause_errors[] = {
	[DRM_NPU_CAUSE_FAULT] = -EFAULT,
	[DRM_NPU_CAUSE_BUDGET] = -ETIME,
	[DRM_NPU_CAUSE_HANG] = -ETIMEDOUT,
	[DRM_NPU_CAUSE_BUS_ERROR] = -EIO,
	[DRM_NPU_CAUSE_FIRMWARE] = -EIO,
	[DRM_NPU_CAUSE_RESET] = -ECANCELED,
	[DRM_NPU_CAUSE_DEVICE_LOST] = -ENODEV,
	[DRM_NPU_CAUSE_TIMEOUT] = -ETIMEDOUT,
	[DRM_NPU_CAUSE_DEPENDENCY] = -ECANCELED,
};

static struct npu_job *npu_queue_oldest_job(struct npu_queue *queue)
{
	return list_first_entry_or_null(&queue->jobs, struct npu_job, link);
}

/* Gives @job its number and makes its fence live, after which it is sure to finish. */
int npu_queue_accept_job(struct npu_queue *queue, struct npu_job *job)
{
	guard(spinlock_irq)(&queue->ndev->lock);

	if (queue->ndev->state == NPU_STATE_GONE)
		return -ENODEV;
	if (queue->error)
		return -ECANCELED;
	if (queue->unfinished == NPU_MAX_QUEUED_JOBS)
		return -EBUSY;

	job->seqno = ++queue->submitted;
	npu_fence_init(job->fence, queue->fence_context, job->seqno);
	list_add_tail(&job->link, &queue->jobs);
	queue->unfinished++;
	queue->live_jobs++;
	trace_npu_job_submit(job);
	return 0;
}

static bool npu_queue_may_send(struct npu_queue *queue)
{
	return queue->ndev->state == NPU_STATE_RUNNING && !queue->ndev->draining && !queue->error;
}

static void npu_queue_send_job(struct npu_queue *queue, struct npu_job *job)
{
	struct npu_vm *vm = queue->file->vm;
	struct npu_message message = {
		.type = NPU_MSG_SUBMIT,
		.queue = queue->slot,
		.submit.space = vm->space,
		.submit.priority = npu_job_priorities[queue->priority],
		.submit.flags = job->seqno == 1 ? NPU_SUBMIT_RESTART_QUEUE : 0,
		.submit.job = job->descriptor,
	};

	vm->used = true;
	job->stage = NPU_JOB_SENT;
	queue->in_flight++;
	queue->ndev->jobs_in_flight++;
	trace_npu_job_run(job);
	job->id = npu_mailbox_send(queue->ndev, &message);
}

static void npu_queue_kick(struct npu_queue *queue)
{
	struct npu_job *job;

	list_for_each_entry(job, &queue->jobs, link) {
		if (job->stage == NPU_JOB_WAITING || job->doomed || !npu_queue_may_send(queue))
			break;
		if (job->stage == NPU_JOB_READY)
			npu_queue_send_job(queue, job);
	}
}

/* Sends the jobs that became ready while the firmware was away. */
void npu_queue_kick_all(struct npu_device *ndev)
{
	unsigned int slot;

	lockdep_assert_held(&ndev->lock);

	for (slot = 0; slot < NPU_MAX_QUEUES; slot++)
		if (ndev->queues[slot])
			npu_queue_kick(ndev->queues[slot]);
}

/* Ends the oldest job: as a success if the queue is open, else with the queue's error. */
static void npu_queue_finish_job(struct npu_queue *queue)
{
	struct npu_job *job = npu_queue_oldest_job(queue);
	struct npu_device *ndev = queue->ndev;
	struct dma_fence *fence;
	int error = queue->error;

	if (job->stage == NPU_JOB_SENT) {
		queue->in_flight--;
		if (!--ndev->jobs_in_flight && ndev->draining)
			wake_up_all(&ndev->wait);
	}
	job->stage = NPU_JOB_FINISHED;
	list_del(&job->link);
	queue->unfinished--;

	if (error) {
		if (queue->state.cause && queue->state.cause != DRM_NPU_CAUSE_DEPENDENCY &&
		    job->seqno == queue->state.completed + 1)
			ndev->stats.jobs_failed++;
		else
			ndev->stats.jobs_cancelled++;
		if (error != -ENODEV)
			queue->error = -ECANCELED;
	} else {
		ndev->stats.jobs_completed++;
		queue->file->usage.jobs++;
		queue->state.completed = job->seqno;
	}
	trace_npu_job_done(job, error);

	/* The scheduler may free the job from the moment that its fence signals. */
	fence = dma_fence_get(job->fence);
	npu_fence_signal(fence, error);
	dma_fence_put(fence);
}

/* Ends the jobs that a closed queue has from its scheduler: NPU_MAX_QUEUE_JOBS at most. */
static void npu_queue_finish_released(struct npu_queue *queue)
{
	while (queue->unfinished && npu_queue_oldest_job(queue)->stage != NPU_JOB_WAITING)
		npu_queue_finish_job(queue);
}

static void npu_queue_cancel_unsent(struct npu_queue *queue)
{
	struct npu_job *job = npu_queue_oldest_job(queue);

	if (job && job->doomed)
		npu_queue_fail(queue, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_DEPENDENCY);
	if (queue->error && !queue->in_flight)
		npu_queue_finish_released(queue);
}

/* The scheduler lets @job go ahead. */
void npu_queue_release_job(struct npu_queue *queue, struct npu_job *job)
{
	bool doomed = job->inherits_errors && job->gate && npu_gate_has_failed(job->gate);

	guard(spinlock_irq)(&queue->ndev->lock);

	job->stage = NPU_JOB_READY;
	job->doomed = doomed;
	npu_queue_kick(queue);
	npu_queue_cancel_unsent(queue);
}

/**
 * npu_queue_settle() - Wait for the jobs of a closed queue that can end now
 * @queue: the queue
 *
 * The watchdog bounds the wait, as it stops at a job that needs another fence.
 *
 * Return: how many jobs are left. The firmware has none of them.
 */
unsigned int npu_queue_settle(struct npu_queue *queue)
{
	for (;;) {
		struct dma_fence *fence;
		struct npu_gate *gate;
		struct npu_job *job;
		unsigned int left;
		bool blocked;

		spin_lock_irq(&queue->ndev->lock);
		left = queue->unfinished;
		job = npu_queue_oldest_job(queue);
		fence = job ? dma_fence_get(job->fence) : NULL;
		gate = job ? npu_gate_get(job->gate) : NULL;
		spin_unlock_irq(&queue->ndev->lock);
		if (!left)
			return 0;

		blocked = gate && npu_gate_is_blocked(gate);
		if (!blocked)
			dma_fence_wait(fence, false);
		npu_gate_put(gate);
		dma_fence_put(fence);
		if (blocked)
			return left;
	}
}

/* Closes the queue and records why, unless it is closed already. */
void npu_queue_fail(struct npu_queue *queue, enum drm_npu_queue_status status,
		    enum drm_npu_cause cause)
{
	lockdep_assert_held(&queue->ndev->lock);

	if (queue->error)
		return;

	queue->error = npu_cause_errors[cause];
	queue->state.status = status;
	queue->state.cause = cause;
}

/* Closes the queue, and has the firmware give back its jobs. */
void npu_queue_abort(struct npu_queue *queue)
{
	struct npu_message message = { .type = NPU_MSG_ABORT_QUEUE, .queue = queue->slot };

	lockdep_assert_held(&queue->ndev->lock);

	if (!queue->error)
		queue->error = -ECANCELED;
	if (queue->in_flight && !queue->abort.pending)
		npu_mailbox_request(queue->ndev, &queue->abort, &message);
	npu_queue_cancel_unsent(queue);
}

/*
 * The device has been reset. There is no telling how far the jobs that it had
 * got, and running one twice may be wrong, so their queues fail. The other
 * queues fail only if the device is not coming back.
 */
void npu_queue_abandon_all(struct npu_device *ndev, enum drm_npu_cause cause)
{
	unsigned int slot;

	for (slot = 0; slot < NPU_MAX_QUEUES; slot++) {
		struct npu_queue *queue = ndev->queues[slot];

		if (!queue || (!queue->in_flight && ndev->state != NPU_STATE_GONE))
			continue;

		npu_queue_fail(queue, DRM_NPU_QUEUE_INNOCENT, cause);
		npu_queue_finish_released(queue);
	}
}

static void npu_queue_record_fault(struct npu_queue *queue, const struct npu_job_report *report)
{
	queue->state.fault_code = report->fault;
	queue->state.fault_address = report->fault_address;
	queue->state.fault_offset = report->stream_offset;
	queue->state.fault_tag = report->tag;

	/* A client can cause any other fault at will, so only this one is logged. */
	if (report->fault == NPU_FAULT_BUS) {
		drm_err_ratelimited(&queue->ndev->drm, "DMA failed at %#llx in a job of %s[%d]\n",
				    report->fault_address, queue->comm, queue->pid);
		npu_queue_fail(queue, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_BUS_ERROR);
	} else {
		npu_queue_fail(queue, DRM_NPU_QUEUE_GUILTY, report->fault == NPU_FAULT_BUDGET ?
			       DRM_NPU_CAUSE_BUDGET : DRM_NPU_CAUSE_FAULT);
	}
}

static void npu_queue_record_outcome(struct npu_queue *queue, const struct npu_message *reply)
{
	switch (reply->status) {
	case NPU_REPLY_OK:
		queue->state.cycles += reply->report.cycles;
		queue->state.macs += reply->report.macs;
		queue->state.bytes_read += reply->report.bytes_read;
		queue->state.bytes_written += reply->report.bytes_written;
		break;
	case NPU_REPLY_FAULT:
		npu_queue_record_fault(queue, &reply->report);
		break;
	case NPU_REPLY_ABORTED:
		/* The queue asked for no abort, so the engines were reset under it. */
		npu_queue_fail(queue, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_RESET);
		break;
	default:
		drm_err_ratelimited(&queue->ndev->drm, "the firmware ended a job with status %#x\n",
				    reply->status);
		npu_queue_fail(queue, DRM_NPU_QUEUE_INNOCENT, DRM_NPU_CAUSE_FIRMWARE);
	}
}

/* Checks what the device says: only the oldest job that a queue has sent can run or end. */
struct npu_job *npu_queue_find_job(struct npu_device *ndev, unsigned int slot, u32 id)
{
	struct npu_queue *queue = slot < NPU_MAX_QUEUES ? ndev->queues[slot] : NULL;
	struct npu_job *job = queue && queue->in_flight ? npu_queue_oldest_job(queue) : NULL;

	return job && job->id == id ? job : NULL;
}

/* Tells the monitors that @job has had @engine_ns in all. Their counters never go back. */
void npu_queue_charge_job(struct npu_job *job, u64 engine_ns)
{
	struct npu_queue *queue = job->queue;

	if (engine_ns <= job->charged_ns)
		return;

	queue->ndev->stats.busy_ns += engine_ns - job->charged_ns;
	queue->file->usage.engine_ns += engine_ns - job->charged_ns;
	job->charged_ns = engine_ns;
}

/* Returns false if @reply is not for a job that can end. */
bool npu_queue_answer_job(struct npu_device *ndev, const struct npu_message *reply)
{
	struct npu_job *job = npu_queue_find_job(ndev, reply->queue, reply->id);
	struct npu_queue *queue;

	if (!job)
		return false;

	queue = job->queue;
	npu_queue_charge_job(job, reply->report.engine_ns);
	queue->file->usage.cycles += reply->report.cycles;

	if (!queue->error)
		npu_queue_record_outcome(queue, reply);
	npu_queue_finish_job(queue);
	npu_queue_cancel_unsent(queue);
	return true;
}
