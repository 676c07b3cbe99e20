// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Submission: from the ioctl to the queue's scheduler. */

#include <linux/dma-fence-chain.h>
#include <linux/uaccess.h>

#include <drm/drm_drv.h>
#include <drm/drm_syncobj.h>

#include <hw/commands.h>
#include <hw/mmu.h>

#include "npu_fence.h"
#include "npu_file.h"
#include "npu_gate.h"
#include "npu_job.h"
#include "npu_pm.h"
#include "npu_pt.h"
#include "npu_queue.h"
#include "npu_queue_jobs.h"
#include "npu_vm.h"

/**
 * struct npu_signal - A syncobj that is ready to receive a fence without failing
 * @syncobj: the syncobj
 * @chain: the node for @point, or NULL if the syncobj is binary
 * @point: on its timeline
 */
struct npu_signal {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
	u64 point;
};

void npu_job_free(struct npu_job *job)
{
	if (job->base.s_fence)
		drm_sched_job_cleanup(&job->base);
	npu_gate_put(job->gate);
	if (job->seqno)
		dma_fence_put(job->fence);
	else
		kfree(job->fence);
	kfree(job);
}

static int npu_sync_read(struct drm_npu_sync *sync, u64 array, u32 stride, u32 index)
{
	int err = copy_struct_from_user(sync, sizeof(*sync),
					u64_to_user_ptr(array + (u64)index * stride), stride);

	if (err)
		return err;
	return sync->flags ? -EINVAL : 0;
}

static int npu_job_add_waits(struct npu_job *job, struct drm_file *file,
			     const struct drm_npu_submit *args)
{
	struct npu_file *nfile = file->driver_priv;
	u32 i;

	for (i = 0; i < args->wait_count; i++) {
		struct drm_npu_sync sync;
		struct dma_fence *fence;
		int err;

		err = npu_sync_read(&sync, args->waits, args->sync_stride, i);
		if (err)
			return err;

		err = drm_syncobj_find_fence(file, sync.handle, sync.point, 0, &fence);
		if (err)
			return err;

		if (dma_fence_is_signaled(fence) && !npu_fence_has_failed(fence)) {
			dma_fence_put(fence);
			continue;
		}

		if (!job->gate)
			job->gate = npu_gate_create(nfile->ndev, args->wait_count - i);
		if (!job->gate) {
			dma_fence_put(fence);
			return -ENOMEM;
		}
		npu_gate_add(job->gate, fence);
	}
	return 0;
}

static int npu_signals_prepare(struct npu_signal *signals, struct drm_file *file,
			       const struct drm_npu_submit *args)
{
	u32 i;

	for (i = 0; i < args->signal_count; i++) {
		struct drm_npu_sync sync;
		int err;

		err = npu_sync_read(&sync, args->signals, args->sync_stride, i);
		if (err)
			return err;

		signals[i].syncobj = drm_syncobj_find(file, sync.handle);
		if (!signals[i].syncobj)
			return -ENOENT;

		signals[i].point = sync.point;
		if (sync.point) {
			signals[i].chain = dma_fence_chain_alloc();
			if (!signals[i].chain)
				return -ENOMEM;
		}
	}
	return 0;
}

static void npu_signals_attach(struct npu_signal *signals, u32 count, struct dma_fence *fence)
{
	struct npu_signal *signal;

	for (signal = signals; signal < signals + count; signal++) {
		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, fence, signal->point);
		else
			drm_syncobj_replace_fence(signal->syncobj, fence);
		signal->chain = NULL;
	}
}

static void npu_signals_free(struct npu_signal *signals, u32 count)
{
	u32 i;

	for (i = 0; i < count && signals[i].syncobj; i++) {
		dma_fence_chain_free(signals[i].chain);
		drm_syncobj_put(signals[i].syncobj);
	}
	kfree(signals);
}

/* On success the job belongs to the scheduler. */
static int npu_job_push(struct npu_job *job, struct npu_queue *queue, struct npu_signal *signals,
			struct drm_npu_submit *args)
{
	struct npu_file *nfile = queue->file;
	int err;

	job->queue = queue;
	job->descriptor.page_table = nfile->vm->root->dma;
	job->descriptor.save_area = npu_save_area_address(queue->slot);

	err = drm_sched_job_init(&job->base, &queue->entity, 1, NULL, nfile->client_id);
	if (err)
		return err;

	guard(mutex)(&queue->submit_lock);

	err = npu_queue_accept_job(queue, job);
	if (err)
		return err;

	/* Nothing fails from here on. */
	args->seqno = job->seqno;
	drm_sched_job_arm(&job->base);
	npu_signals_attach(signals, args->signal_count, job->fence);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

static int npu_job_submit(struct npu_job *job, struct npu_file *nfile, struct npu_signal *signals,
			  struct drm_npu_submit *args)
{
	struct npu_device *ndev = nfile->ndev;
	struct npu_queue *queue;
	int idx, err;

	if (!drm_dev_enter(&ndev->drm, &idx))
		return -ENODEV;

	down_read(&nfile->queues_lock);
	queue = xa_load(&nfile->queues, args->queue);
	err = queue ? npu_pm_get(ndev) : -ENOENT;
	if (!err) {
		err = npu_job_push(job, queue, signals, args);
		if (err)
			npu_pm_put(ndev);
	}
	up_read(&nfile->queues_lock);

	drm_dev_exit(idx);
	return err;
}

static bool npu_submit_is_valid(struct npu_device *ndev, const struct drm_npu_submit *args)
{
	if (args->flags & ~DRM_NPU_SUBMIT_INHERIT_ERRORS)
		return false;

	if (args->sram_size > ndev->info.sram_size ||
	    args->cycle_budget > NPU_MAX_CYCLE_BUDGET || args->region_count > NPU_MAX_REGIONS ||
	    args->wait_count > NPU_MAX_SYNCS || args->signal_count > NPU_MAX_SYNCS)
		return false;

	if ((args->wait_count || args->signal_count) &&
	    (args->sync_stride < sizeof(struct drm_npu_sync) || args->sync_stride > SZ_4K))
		return false;

	if (args->stream_size && !npu_va_is_user_range(args->stream_address, args->stream_size))
		return false;

	return !args->region_count ||
	       npu_va_is_user_range(args->regions_address,
				    args->region_count * sizeof(struct npu_region));
}

static struct npu_job *npu_job_create(const struct drm_npu_submit *args)
{
	struct npu_job *job = kzalloc_obj(*job, GFP_KERNEL_ACCOUNT);

	if (!job)
		return NULL;

	job->fence = npu_fence_alloc();
	if (!job->fence) {
		kfree(job);
		return NULL;
	}

	job->inherits_errors = args->flags & DRM_NPU_SUBMIT_INHERIT_ERRORS;
	job->descriptor.stream_address = args->stream_address;
	job->descriptor.stream_size = args->stream_size;
	job->descriptor.regions_address = args->regions_address;
	job->descriptor.region_count = args->region_count;
	job->descriptor.sram_size = args->sram_size;
	job->descriptor.cycle_budget = args->cycle_budget ?: NPU_DEFAULT_CYCLE_BUDGET;
	return job;
}

int npu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_submit *args = data;
	struct npu_signal *signals;
	struct npu_job *job;
	int err = -ENOMEM;

	if (!npu_submit_is_valid(to_npu_device(drm), args))
		return -EINVAL;

	signals = kzalloc_objs(*signals, args->signal_count, GFP_KERNEL);
	if (!signals)
		return -ENOMEM;

	job = npu_job_create(args);
	if (!job)
		goto out_signals;

	/* User memory can block for any time, so it is read before anything is locked. */
	err = npu_job_add_waits(job, file, args);
	if (!err)
		err = npu_signals_prepare(signals, file, args);
	if (!err)
		err = npu_job_submit(job, file->driver_priv, signals, args);
	if (err)
		npu_job_free(job);

out_signals:
	npu_signals_free(signals, args->signal_count);
	return err;
}
