/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_QUEUE_JOBS_H
#define NPU_QUEUE_JOBS_H

#include "npu_device.h"

struct npu_job;

int npu_queue_accept_job(struct npu_queue *queue, struct npu_job *job);
void npu_queue_release_job(struct npu_queue *queue, struct npu_job *job);
unsigned int npu_queue_settle(struct npu_queue *queue);

/* These need &npu_device.lock. */
struct npu_job *npu_queue_find_job(struct npu_device *ndev, unsigned int slot, u32 id);
void npu_queue_charge_job(struct npu_job *job, u64 engine_ns);
bool npu_queue_answer_job(struct npu_device *ndev, const struct npu_message *reply);
void npu_queue_fail(struct npu_queue *queue, enum drm_npu_queue_status status,
		    enum drm_npu_cause cause);
void npu_queue_abort(struct npu_queue *queue);
void npu_queue_kick_all(struct npu_device *ndev);
void npu_queue_abandon_all(struct npu_device *ndev, enum drm_npu_cause cause);

#endif /* NPU_QUEUE_JOBS_H */
