/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_QUEUE_H
#define NPU_QUEUE_H

#include <linux/sched.h>

#include <drm/gpu_scheduler.h>

#include "npu_device.h"

struct npu_file;
struct npu_job;

/**
 * struct npu_queue - Jobs that run one after another
 * @ndev: the device
 * @file: the client
 * @slot: the firmware's number for the queue
 * @priority: an &enum drm_npu_priority
 * @pid: the process that created the queue, for reports
 * @comm: its name
 * @sched: resolves dependencies, and lets NPU_MAX_QUEUE_JOBS through at a time.
 *	Choosing between queues is left to the firmware.
 * @entity: the one entity of @sched
 * @fence_context: of the jobs' fences
 * @submit_lock: keeps jobs in the same order here and in @entity
 * @live_jobs: jobs that @sched has not yet freed
 * @jobs: unfinished jobs, oldest first. From here on &npu_device.lock protects.
 * @submitted: the last job's number
 * @unfinished: entries of @jobs
 * @in_flight: how many of them, from the oldest on, are with the firmware
 * @error: once not 0, the queue is closed, and the next job ends with this
 * @abort: the queue's NPU_MSG_ABORT_QUEUE
 * @state: what DRM_IOCTL_NPU_QUEUE_GET_STATE returns
 */
struct npu_queue {
	struct npu_device *ndev;
	struct npu_file *file;
	unsigned int slot;
	u32 priority;
	pid_t pid;
	char comm[TASK_COMM_LEN];

	struct drm_gpu_scheduler sched;
	struct drm_sched_entity entity;
	u64 fence_context;
	struct mutex submit_lock; /* see "Locking" */
	atomic_t live_jobs;

	struct list_head jobs;
	u64 submitted;
	unsigned int unfinished;
	unsigned int in_flight;
	int error;
	struct npu_request abort;
	struct drm_npu_queue_get_state state;
};

/* npu_queue.c: creating and destroying */
void npu_queue_destroy_all(struct npu_file *nfile);
int npu_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int npu_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int npu_queue_get_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* npu_queue_jobs.c: moving jobs along */
int npu_queue_accept_job(struct npu_queue *queue, struct npu_job *job);
void npu_queue_release_job(struct npu_queue *queue, struct npu_job *job);

/* These need &npu_device.lock. */
bool npu_queue_answer_job(struct npu_device *ndev, const struct npu_message *reply);
void npu_queue_fail(struct npu_queue *queue, enum drm_npu_queue_status status,
		    enum drm_npu_cause cause);
void npu_queue_abort(struct npu_queue *queue);
void npu_queue_kick_all(struct npu_device *ndev);
void npu_queue_abandon_all(struct npu_device *ndev, enum drm_npu_cause cause);

#endif /* NPU_QUEUE_H */
