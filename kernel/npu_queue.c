// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Creating and destroying queues. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>

#include <drm/drm_drv.h>

#include <hw/mmu.h>

#include "npu_file.h"
#include "npu_gate.h"
#include "npu_gem.h"
#include "npu_job.h"
#include "npu_pm.h"
#include "npu_queue.h"
#include "npu_queue_jobs.h"
#include "npu_vm.h"

/**
 * DOC: Orphans
 *
 * A cancelled job ends only after the fences that it waits for, and those may be
 * another client's or another driver's, which must not hold up closing a file or
 * unbinding. A queue that is destroyed with such a job becomes an orphan. It gives
 * up its slot, its save area, its client and its hold on the device's power, and
 * keeps only the &struct npu_device and the module until its scheduler is empty.
 */

/* Anyone can open many files, so the last slots are kept for users who have few. */
#define NPU_RESERVED_SLOTS	16
#define NPU_FEW_QUEUES		4

/* Not a device's own, since an orphan may have the last reference to its device. */
static struct workqueue_struct *npu_orphan_wq;

int npu_queue_module_init(void)
{
	npu_orphan_wq = alloc_ordered_workqueue("npu-orphans", 0);
	return npu_orphan_wq ? 0 : -ENOMEM;
}

void npu_queue_module_exit(void)
{
	destroy_workqueue(npu_orphan_wq);
}

static bool npu_queue_is_over_share(struct npu_device *ndev, kuid_t uid)
{
	unsigned int slot, count = 0;

	if (ndev->stats.queues < NPU_MAX_QUEUES - NPU_RESERVED_SLOTS)
		return false;

	for (slot = 0; slot < NPU_MAX_QUEUES; slot++)
		count += ndev->queues[slot] && uid_eq(ndev->queues[slot]->uid, uid);
	return count >= NPU_FEW_QUEUES;
}

static int npu_queue_claim_slot(struct npu_queue *queue)
{
	bool privileged = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);
	struct npu_device *ndev = queue->ndev;

	guard(spinlock_irq)(&ndev->lock);

	if (ndev->state == NPU_STATE_GONE)
		return -ENODEV;
	if (!privileged && npu_queue_is_over_share(ndev, queue->uid))
		return -EBUSY;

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

static u64 npu_queue_save_area_size(const struct npu_queue *queue)
{
	return npu_save_area_size(queue->ndev->info.sram_size, queue->ndev->info.cores);
}

/* Where the device keeps a preempted job's state. The mapping holds the only reference. */
static int npu_queue_map_save_area(struct npu_queue *queue)
{
	u64 size = npu_queue_save_area_size(queue);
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
		     npu_queue_save_area_size(queue));
}

static struct dma_fence *npu_queue_prepare_job(struct drm_sched_job *base,
					       struct drm_sched_entity *entity)
{
	struct npu_job *job = to_npu_job(base);

	return job->gate ? npu_gate_arm(job->gate) : NULL;
}

static struct dma_fence *npu_queue_run_job(struct drm_sched_job *base)
{
	struct npu_job *job = to_npu_job(base);

	npu_queue_release_job(job->queue, job);
	return dma_fence_get(job->fence);
}

static void npu_queue_free_job(struct drm_sched_job *base)
{
	struct npu_job *job = to_npu_job(base);
	struct npu_queue *queue = job->queue;

	npu_job_free(job);

	/* Taking the lock also waits out whoever signalled the fence, and its callbacks. */
	guard(spinlock_irq)(&queue->ndev->lock);

	if (queue->file)
		npu_pm_put(queue->ndev);
	if (--queue->live_jobs)
		return;

	if (queue->file)
		wake_up_all(&queue->ndev->wait);
	else
		queue_work(npu_orphan_wq, &queue->reap);
}

/* The schedulers have no timeout, so there is no handler for one: see "The watchdog". */
static const struct drm_sched_backend_ops npu_queue_sched_ops = {
	.prepare_job = npu_queue_prepare_job,
	.run_job = npu_queue_run_job,
	.free_job = npu_queue_free_job,
};

static int npu_queue_init_sched(struct npu_queue *queue)
{
	const struct drm_sched_init_args args = {
		.ops = &npu_queue_sched_ops,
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
	queue->client_id = nfile->client_id;
	queue->priority = priority;
	queue->uid = current_uid();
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

/* The scheduler is empty. */
static void npu_queue_free(struct npu_queue *queue)
{
	drm_sched_entity_fini(&queue->entity);
	/*
	 * Stopping cancels the scheduler's run work and then waits for its free
	 * work, which has just woken us and may yet queue the run work again.
	 * The second stop, in drm_sched_fini(), catches that.
	 */
	drm_sched_wqueue_stop(&queue->sched);
	drm_sched_fini(&queue->sched);
	mutex_destroy(&queue->submit_lock);
	kfree(queue);
}

static void npu_queue_reap(struct work_struct *work)
{
	struct npu_queue *queue = container_of(work, struct npu_queue, reap);
	struct drm_device *drm = &queue->ndev->drm;

	npu_queue_free(queue);
	drm_dev_put(drm);
	/* Unloading the module waits for the rest of this function. */
	module_put(THIS_MODULE);
}

/* Returns false if the queue has no job left to wait for. Otherwise it frees itself. */
static bool npu_queue_orphan(struct npu_queue *queue)
{
	struct npu_device *ndev = queue->ndev;
	unsigned int jobs;

	scoped_guard(spinlock_irq, &ndev->lock) {
		if (!queue->unfinished)
			return false;

		__module_get(THIS_MODULE);
		drm_dev_get(&ndev->drm);
		INIT_WORK(&queue->reap, npu_queue_reap);
		queue->file = NULL;
		jobs = queue->live_jobs;
	}

	while (jobs--)
		npu_pm_put(ndev);
	return true;
}

static bool npu_queue_is_empty(struct npu_queue *queue)
{
	guard(spinlock_irq)(&queue->ndev->lock);
	return !queue->live_jobs;
}

/* No ioctl can reach the queue any more. The watchdog bounds the waits. */
static void npu_queue_destroy(struct npu_queue *queue)
{
	struct npu_device *ndev = queue->ndev;

	scoped_guard(spinlock_irq, &ndev->lock)
		npu_queue_abort(queue);
	npu_queue_settle(queue);
	/* Pairs with npu_mailbox_end_request(). */
	wait_event(ndev->wait, !smp_load_acquire(&queue->abort.pending));

	npu_queue_unmap_save_area(queue);
	npu_queue_release_slot(queue);
	if (npu_queue_orphan(queue))
		return;

	wait_event(ndev->wait, npu_queue_is_empty(queue));
	npu_queue_free(queue);
}

/*
 * Settles each of a client's queues, all of which are closed, and returns how many
 * jobs are left. A job that ends may free one of an earlier queue, so callers
 * repeat this until the number stops falling.
 */
unsigned int npu_queue_settle_all(struct npu_file *nfile)
{
	struct npu_queue *queue;
	unsigned int left = 0;
	unsigned long handle;

	xa_for_each(&nfile->queues, handle, queue)
		left += npu_queue_settle(queue);
	return left;
}

void npu_queue_destroy_all(struct npu_file *nfile)
{
	unsigned int before, left = UINT_MAX;
	struct npu_queue *queue;
	unsigned long handle;

	/* All at once, or cancelling a job would start those that wait for it. */
	scoped_guard(spinlock_irq, &nfile->ndev->lock)
		xa_for_each(&nfile->queues, handle, queue)
			npu_queue_abort(queue);

	do {
		before = left;
		left = npu_queue_settle_all(nfile);
	} while (left && left < before);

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
