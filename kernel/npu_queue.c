// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Creating and destroying queues. */

#include <linux/capability.h>

#include <drm/drm_drv.h>

#include <hw/mmu.h>

#include "npu_file.h"
#include "npu_gem.h"
#include "npu_job.h"
#include "npu_queue.h"
#include "npu_vm.h"

static int npu_queue_claim_slot(struct npu_queue *queue)
{
	struct npu_device *ndev = queue->ndev;

	guard(spinlock_irq)(&ndev->lock);

	if (ndev->state == NPU_STATE_GONE)
		return -ENODEV;

	for (queue->slot = 0; queue->slot < NPU_MAX_QUEUES; queue->slot++) {
		if (!ndev->queues[queue->slot]) {
			ndev->queues[queue->slot] = queue;
			ndev->stats.queues++;
			return 0;
		}
	}
	return -EBUSY;
}

static void npu_queue_release_slot(struct npu_queue *queue)
{
	struct npu_device *ndev = queue->ndev;

	guard(spinlock_irq)(&ndev->lock);
	ndev->queues[queue->slot] = NULL;
	ndev->stats.queues--;
}

/* Where the device keeps a preempted job's SRAM. The mapping holds the only reference. */
static int npu_queue_map_save_area(struct npu_queue *queue)
{
	u64 size = npu_save_area_size(queue->ndev->info.sram_size);
	struct drm_gem_object *obj = npu_bo_create(queue->ndev, size);
	int err;

	if (IS_ERR(obj))
		return PTR_ERR(obj);

	err = npu_vm_map(queue->file->vm, npu_save_area_address(queue->slot), size, obj, 0,
			 NPU_PTE_READ | NPU_PTE_WRITE);
	drm_gem_object_put(obj);
	return err;
}

static void npu_queue_unmap_save_area(struct npu_queue *queue)
{
	npu_vm_unmap(queue->file->vm, npu_save_area_address(queue->slot),
		     npu_save_area_size(queue->ndev->info.sram_size));
}

static int npu_queue_init_sched(struct npu_queue *queue)
{
	const struct drm_sched_init_args args = {
		.ops = &npu_job_sched_ops,
		.submit_wq = queue->ndev->submit_wq,
		.num_rqs = 1,
		.credit_limit = NPU_MAX_QUEUE_JOBS,
		.timeout = MAX_SCHEDULE_TIMEOUT,
		.name = "npu",
		.dev = queue->ndev->drm.dev,
	};
	struct drm_gpu_scheduler *sched = &queue->sched;
	int err;

	err = drm_sched_init(sched, &args);
	if (err)
		return err;

	err = drm_sched_entity_init(&queue->entity, DRM_SCHED_PRIORITY_KERNEL, &sched, 1, NULL);
	if (err)
		drm_sched_fini(sched);
	return err;
}

static struct npu_queue *npu_queue_create(struct npu_file *nfile, u32 priority)
{
	struct npu_queue *queue;
	int err;

	queue = kzalloc_obj(*queue, GFP_KERNEL_ACCOUNT);
	if (!queue)
		return ERR_PTR(-ENOMEM);

	queue->ndev = nfile->ndev;
	queue->file = nfile;
	queue->priority = priority;
	queue->pid = task_tgid_nr(current);
	get_task_comm(queue->comm, current->group_leader);
	queue->fence_context = dma_fence_context_alloc(1);
	mutex_init(&queue->submit_lock);
	INIT_LIST_HEAD(&queue->jobs);

	err = npu_queue_claim_slot(queue);
	if (err)
		goto err_free;

	err = npu_queue_map_save_area(queue);
	if (err)
		goto err_release_slot;

	err = npu_queue_init_sched(queue);
	if (err)
		goto err_unmap;

	return queue;

err_unmap:
	npu_queue_unmap_save_area(queue);
err_release_slot:
	npu_queue_release_slot(queue);
err_free:
	kfree(queue);
	return ERR_PTR(err);
}

/* Taking the lock also waits out whoever signalled the last fence, and its callbacks. */
static bool npu_queue_is_drained(struct npu_queue *queue)
{
	guard(spinlock_irq)(&queue->ndev->lock);
	return !atomic_read(&queue->live_jobs) && !queue->abort.pending;
}

/* No ioctl can reach the queue any more. The watchdog bounds the wait. */
static void npu_queue_destroy(struct npu_queue *queue)
{
	scoped_guard(spinlock_irq, &queue->ndev->lock)
		npu_queue_abort(queue);
	wait_event(queue->ndev->wait, npu_queue_is_drained(queue));

	drm_sched_entity_fini(&queue->entity);
	/*
	 * Stopping cancels the scheduler's run work and then waits for its free
	 * work, which has just woken us and may yet queue the run work again.
	 * The second stop, in drm_sched_fini(), catches that.
	 */
	drm_sched_wqueue_stop(&queue->sched);
	drm_sched_fini(&queue->sched);
	npu_queue_unmap_save_area(queue);
	npu_queue_release_slot(queue);
	mutex_destroy(&queue->submit_lock);
	kfree(queue);
}

void npu_queue_destroy_all(struct npu_file *nfile)
{
	struct npu_queue *queue;
	unsigned long handle;

	/* All at once, or cancelling a job would start those that wait for it. */
	scoped_guard(spinlock_irq, &nfile->ndev->lock)
		xa_for_each(&nfile->queues, handle, queue)
			npu_queue_abort(queue);

	xa_for_each(&nfile->queues, handle, queue) {
		xa_erase(&nfile->queues, handle);
		npu_queue_destroy(queue);
	}
}

static int npu_queue_add(struct npu_file *nfile, struct drm_npu_queue_create *args)
{
	struct npu_queue *queue;
	u32 handle;
	int err;

	/* Reserve the handle first: it reads as NULL until the queue is ready. */
	err = xa_alloc(&nfile->queues, &handle, NULL, XA_LIMIT(1, NPU_MAX_FILE_QUEUES), GFP_KERNEL);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;

	queue = npu_queue_create(nfile, args->priority);
	if (IS_ERR(queue)) {
		xa_erase(&nfile->queues, handle);
		return PTR_ERR(queue);
	}

	xa_store(&nfile->queues, handle, queue, GFP_KERNEL);
	args->queue = handle;
	return 0;
}

int npu_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_queue_create *args = data;
	int idx, err;

	if (args->flags || args->pad || args->priority > DRM_NPU_PRIORITY_HIGH)
		return -EINVAL;
	if (args->priority == DRM_NPU_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	err = npu_queue_add(file->driver_priv, args);
	drm_dev_exit(idx);
	return err;
}

int npu_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_npu_queue_destroy *args = data;
	struct npu_file *nfile = file->driver_priv;
	struct npu_queue *queue;
	int idx, err = -ENOENT;

	if (args->pad)
		return -EINVAL;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	scoped_guard(rwsem_write, &nfile->queues_lock) {
		queue = xa_load(&nfile->queues, args->queue);
		if (queue)
			xa_erase(&nfile->queues, args->queue);
	}
	if (queue) {
		npu_queue_destroy(queue);
		err = 0;
	}

	drm_dev_exit(idx);
	return err;
}

int npu_queue_get_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;
	struct drm_npu_queue_get_state *args = data;
	u32 handle = args->queue;
	struct npu_queue *queue;
	int idx, err = -ENOENT;

	if (args->pad || args->pad2)
		return -EINVAL;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	down_read(&nfile->queues_lock);
	queue = xa_load(&nfile->queues, handle);
	if (queue) {
		spin_lock_irq(&queue->ndev->lock);
		*args = queue->state;
		spin_unlock_irq(&queue->ndev->lock);
		args->queue = handle;
		err = 0;
	}
	up_read(&nfile->queues_lock);

	drm_dev_exit(idx);
	return err;
}
