/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The driver is written for the newest kernel. This file supplies what older
 * ones lack, and is the only one that knows of them.
 *
 * Stable releases take interface changes as backports, so version numbers tell
 * nothing. Instead the Makefile reads each "probe: MACRO HEADER PATTERN" comment
 * below, and defines MACRO if the kernel's HEADER matches PATTERN.
 */
#ifndef NPU_COMPAT_H
#define NPU_COMPAT_H

#include <linux/dma-buf.h>
#include <linux/dma-fence.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>
#include <drm/drm_gem_shmem_helper.h>
#include <drm/drm_gpuvm.h>
#include <drm/drm_prime.h>
#include <drm/gpu_scheduler.h>

#ifndef kzalloc_obj
#define kzalloc_obj(object, gfp) kzalloc(sizeof(object), gfp)
#define kzalloc_objs(object, count, gfp) kcalloc(count, sizeof(object), gfp)
#endif

/* probe: NPU_HAVE_BARE_NAMESPACES linux/module.h import_ns,.__stringify */
#ifdef NPU_HAVE_BARE_NAMESPACES
#define NPU_DMA_BUF_NAMESPACE DMA_BUF
#else
#define NPU_DMA_BUF_NAMESPACE "DMA_BUF"
#endif

/* probe: NPU_HAVE_GPUVA_FEATURE drm/drm_drv.h DRIVER_GEM_GPUVA */
#ifndef NPU_HAVE_GPUVA_FEATURE
#define DRIVER_GEM_GPUVA 0
#endif

/* probe: NPU_HAVE_BO_OBTAIN_LOCKED drm/drm_gpuvm.h drm_gpuvm_bo_obtain_locked */
#ifndef NPU_HAVE_BO_OBTAIN_LOCKED
#define drm_gpuvm_bo_obtain_locked drm_gpuvm_bo_obtain
#endif

/* probe: NPU_HAVE_SCHED_INIT_ARGS drm/gpu_scheduler.h drm_sched_init_args */
#ifndef NPU_HAVE_SCHED_INIT_ARGS
struct drm_sched_init_args {
	const struct drm_sched_backend_ops *ops;
	struct workqueue_struct *submit_wq;
	u32 num_rqs;
	u32 credit_limit;
	long timeout;
	const char *name;
	struct device *dev;
};

static inline int npu_compat_sched_init(struct drm_gpu_scheduler *sched,
					const struct drm_sched_init_args *args)
{
	return drm_sched_init(sched, args->ops, args->submit_wq, args->num_rqs,
			      args->credit_limit, 0, args->timeout, NULL, NULL,
			      args->name, args->dev);
}

#define drm_sched_init npu_compat_sched_init
#endif

/* probe: NPU_HAVE_SCHED_CLIENT_ID drm/gpu_scheduler.h drm_sched_job_init[^;]*client_id */
#ifndef NPU_HAVE_SCHED_CLIENT_ID
static inline int npu_compat_sched_job_init(struct drm_sched_job *job,
					    struct drm_sched_entity *entity,
					    u32 credits, void *owner, u64 client_id)
{
	return drm_sched_job_init(job, entity, credits, owner);
}

#define drm_sched_job_init npu_compat_sched_job_init
#endif

/* probe: NPU_HAVE_IMPORT_NO_MAP drm/drm_gem_shmem_helper.h prime_import_no_map */
#ifndef NPU_HAVE_IMPORT_NO_MAP
static inline struct drm_gem_object *
drm_gem_shmem_prime_import_no_map(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct dma_buf_attachment *attach;
	struct drm_gem_object *obj;

	/* Without &drm_driver.gem_prime_import_sg_table, this takes only our own. */
	obj = drm_gem_prime_import(drm, dma_buf);
	if (!IS_ERR(obj))
		return obj;

	attach = dma_buf_attach(dma_buf, drm->dev);
	if (IS_ERR(attach))
		return ERR_CAST(attach);

	obj = drm_gem_shmem_prime_import_sg_table(drm, attach, NULL);
	if (IS_ERR(obj)) {
		dma_buf_detach(dma_buf, attach);
		return obj;
	}

	get_dma_buf(dma_buf);
	obj->import_attach = attach;
	obj->resv = dma_buf->resv;
	return obj;
}
#endif

/*
 * A signalled fence must not lead back into this module, which may be gone by
 * the time that a sync_file is queried. Newer kernels see to that themselves,
 * given a fence with an inline lock. On older ones the fence brings a lock
 * along, and swaps its operations for the core's once it has signalled.
 */
/* probe: NPU_HAVE_FENCE_INLINE_LOCK linux/dma-fence.h inline_lock */
#ifdef NPU_HAVE_FENCE_INLINE_LOCK
static inline struct dma_fence *npu_compat_fence_alloc(gfp_t gfp)
{
	return kzalloc_obj(struct dma_fence, gfp);
}

static inline spinlock_t *npu_compat_fence_lock(struct dma_fence *fence)
{
	return NULL;
}

static inline void npu_compat_fence_detach(struct dma_fence *fence)
{
}
#else
struct npu_compat_fence {
	struct dma_fence base;
	spinlock_t lock; /* for @base */
	const struct dma_fence_ops *core_ops;
};

static inline struct dma_fence *npu_compat_fence_alloc(gfp_t gfp)
{
	struct npu_compat_fence *fence = kzalloc_obj(*fence, gfp);
	struct dma_fence *stub;

	if (!fence)
		return NULL;

	stub = dma_fence_get_stub();
	fence->core_ops = stub->ops;
	dma_fence_put(stub);
	spin_lock_init(&fence->lock);
	return &fence->base;
}

static inline spinlock_t *npu_compat_fence_lock(struct dma_fence *fence)
{
	return &container_of(fence, struct npu_compat_fence, base)->lock;
}

static inline void npu_compat_fence_detach(struct dma_fence *fence)
{
	WRITE_ONCE(fence->ops, container_of(fence, struct npu_compat_fence, base)->core_ops);
}
#endif

#endif /* NPU_COMPAT_H */
