/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_JOB_H
#define NPU_JOB_H

#include <drm/gpu_scheduler.h>

#include <hw/core.h>

struct drm_device;
struct drm_file;
struct npu_gate;
struct npu_queue;

/**
 * enum npu_job_stage - How far a job has come
 * @NPU_JOB_WAITING: with the scheduler, for its gate or for room in the firmware
 * @NPU_JOB_READY: released by the scheduler, but it cannot be sent now
 * @NPU_JOB_SENT: with the firmware
 * @NPU_JOB_FINISHED: its fence has signalled
 */
enum npu_job_stage {
	NPU_JOB_WAITING,
	NPU_JOB_READY,
	NPU_JOB_SENT,
	NPU_JOB_FINISHED,
};

/**
 * struct npu_job - One submission; its scheduler frees it
 * @base: the scheduler's part
 * @queue: the queue, which outlives its jobs
 * @descriptor: what the firmware is told
 * @gate: the fences that the job waits for, or NULL if it need not wait
 * @inherits_errors: it was submitted with DRM_NPU_SUBMIT_INHERIT_ERRORS
 * @doomed: it has inherited one, and so is never sent; valid once it is released
 * @fence: what syncobjs get. It also serves the scheduler as the hardware's.
 * @seqno: the job's number in its queue, or 0 before it has been accepted
 * @link: in &npu_queue.jobs until it is finished; under &npu_device.lock
 * @stage: under &npu_device.lock
 * @id: the id of its message, once it is sent
 * @ticks: how often the watchdog has found it on the engines
 * @charged_ns: its time on the engines that the monitors have been told of
 */
struct npu_job {
	struct drm_sched_job base;
	struct npu_queue *queue;
	struct npu_job_descriptor descriptor;
	struct npu_gate *gate;
	bool inherits_errors;
	bool doomed;
	struct dma_fence *fence;
	u64 seqno;
	struct list_head link;
	enum npu_job_stage stage;
	u32 id;
	unsigned int ticks;
	u64 charged_ns;
};

static inline struct npu_job *to_npu_job(struct drm_sched_job *base)
{
	return container_of(base, struct npu_job, base);
}

void npu_job_free(struct npu_job *job);
int npu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* NPU_JOB_H */
