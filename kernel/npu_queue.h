/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_QUEUE_H
#define NPU_QUEUE_H

#include <linux/sched.h>

#include <drm/gpu_scheduler.h>

#include "npu_device.h"

struct npu_file;

/**
 * struct npu_queue - Jobs that run one after another
 * @ndev: the device
 * @file: the client, or NULL once the queue is an orphan
 * @client_id: as fdinfo shows it
 * @slot: the firmware's number for the queue
 * @priority: an &enum drm_npu_priority
 * @uid: the user who created the queue
 * @pid: the process that did, for reports
 * @comm: its name
 * @sched: resolves dependencies, and lets NPU_MAX_QUEUE_JOBS through at a time.
 *	Choosing between queues is left to the firmware.
 * @entity: the one entity of @sched
 * @fence_context: of the jobs' fences
 * @submit_lock: keeps jobs in the same order here and in @entity
 * @reap: frees an orphan
 * @jobs: unfinished jobs, oldest first. From here on &npu_device.lock protects.
 * @live_jobs: jobs that @sched has not yet freed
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
	u64 client_id;
	unsigned int slot;
	u32 priority;
	kuid_t uid;
	pid_t pid;
	char comm[TASK_COMM_LEN];

	struct drm_gpu_scheduler sched;
	struct drm_sched_entity entity;
	u64 fence_context;
	struct mutex submit_lock; /* see "Locking" */
	struct work_struct reap;

	struct list_head jobs;
	unsigned int live_jobs;
	u64 submitted;
	unsigned int unfinished;
	unsigned int in_flight;
	int error;
	struct npu_request abort;
	struct drm_npu_queue_get_state state;
};

int npu_queue_module_init(void);
void npu_queue_module_exit(void);

void npu_queue_destroy_all(struct npu_file *nfile);
unsigned int npu_queue_settle_all(struct npu_file *nfile);
int npu_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int npu_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int npu_queue_get_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* NPU_QUEUE_H */
