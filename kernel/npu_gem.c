// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Buffers. */

#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/mm.h>

#include <drm/drm_file.h>
#include <drm/drm_vma_manager.h>

#include <hw/mmu.h>

#include "npu_device.h"
#include "npu_file.h"
#include "npu_gem.h"
#include "npu_probe_error.h"

/*
 * A buffer has no pages until it is mapped, and yet takes its size in the device's
 * mmap offsets and one of the system's open files. So each client has a limit of
 * both, and the device has offsets for millions of clients at their limit.
 */
#define NPU_MMAP_OFFSET_PAGES	(BIT_ULL(62) >> PAGE_SHIFT)

/*
 * An IOMMU that translates never bounces whole pages. dma_need_sync() does not know
 * that, and with CONFIG_DMA_API_DEBUG says yes to everything behind one.
 */
static bool npu_gem_has_coherent_iommu(struct device *dev)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dev);

	return domain && iommu_is_dma_domain(domain) &&
	       device_iommu_capable(dev, IOMMU_CAP_CACHE_COHERENCY);
}

/* Returns 0 if the device works on a mapped page itself, and sees the CPU's caches. */
static int npu_gem_check_coherence(struct device *dev)
{
	struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	dma_addr_t dma;
	int err;

	if (!page)
		return -ENOMEM;

	dma = dma_map_page(dev, page, 0, PAGE_SIZE, DMA_BIDIRECTIONAL);
	err = dma_mapping_error(dev, dma);
	if (!err) {
		if (dma_need_sync(dev, dma) && !npu_gem_has_coherent_iommu(dev))
			err = -EOPNOTSUPP;
		dma_unmap_page(dev, dma, PAGE_SIZE, DMA_BIDIRECTIONAL);
	}
	__free_page(page);
	return err;
}

/* Clients share buffers with running jobs and tell us nothing, so there is no time to sync. */
int npu_gem_init(struct npu_device *ndev)
{
	struct drm_vma_offset_manager *offsets = ndev->drm.vma_offset_manager;
	struct device *dev = ndev->drm.dev;
	int err;

	if (dma_addressing_limited(dev))
		return npu_probe_error(dev, -EOPNOTSUPP, NPU_PROBE_DMA,
				       "DMA does not reach all of memory, so it would go through bounce buffers");

	err = npu_gem_check_coherence(dev);
	if (err == -EOPNOTSUPP)
		return npu_probe_error(dev, err, NPU_PROBE_DMA,
				       "DMA is not coherent: it goes through bounce buffers (swiotlb=force, or a confidential guest) or past the CPU's caches");
	if (err)
		return err;

	drm_vma_offset_manager_destroy(offsets);
	drm_vma_offset_manager_init(offsets, DRM_FILE_PAGE_OFFSET_START, NPU_MMAP_OFFSET_PAGES);
	return 0;
}

/* A buffer has to be pinned whole to be of any use. */
u64 npu_bo_max_size(void)
{
	return (u64)totalram_pages() << PAGE_SHIFT;
}

/* Of one client's buffers together: more than it could ever map at once. */
u64 npu_bo_max_total_size(void)
{
	return max(NPU_VA_END, npu_bo_max_size());
}

static int npu_bo_open(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;

	guard(spinlock)(&nfile->bos_lock);

	if (nfile->bos == NPU_MAX_FILE_BOS || nfile->bo_bytes + obj->size > npu_bo_max_total_size())
		return -ENOSPC;

	nfile->bos++;
	nfile->bo_bytes += obj->size;
	return 0;
}

static void npu_bo_close(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;

	guard(spinlock)(&nfile->bos_lock);
	nfile->bos--;
	nfile->bo_bytes -= obj->size;
}

static void npu_bo_free(struct drm_gem_object *obj)
{
	struct npu_bo *bo = to_npu_bo(obj);

	if (!obj->import_attach)
		atomic64_sub(obj->size, &to_npu_device(obj->dev)->memory_bytes);
	mutex_destroy(&bo->dma_lock);
	drm_gem_shmem_free(&bo->base);
}

static enum drm_gem_object_status npu_bo_status(struct drm_gem_object *obj)
{
	if (obj->import_attach || READ_ONCE(to_npu_bo(obj)->base.pages))
		return DRM_GEM_OBJECT_RESIDENT;
	return 0;
}

static const struct drm_gem_object_funcs npu_bo_funcs = {
	.free = npu_bo_free,
	.open = npu_bo_open,
	.close = npu_bo_close,
	.status = npu_bo_status,
	.print_info = drm_gem_shmem_object_print_info,
	.pin = drm_gem_shmem_object_pin,
	.unpin = drm_gem_shmem_object_unpin,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = drm_gem_shmem_object_mmap,
	.vm_ops = &drm_gem_shmem_vm_ops,
};

struct drm_gem_object *npu_bo_create_object(struct drm_device *drm, size_t size)
{
	struct npu_bo *bo = kzalloc_obj(*bo, GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);

	mutex_init(&bo->dma_lock);
	bo->base.base.funcs = &npu_bo_funcs;
	/* The device's writes dirty no page, and reclaim would drop a clean one. */
	bo->base.pages_mark_dirty_on_put = true;
	return &bo->base.base;
}

/* Pages come when the buffer is first mapped, charged to the cgroup of whoever maps it. */
struct drm_gem_object *npu_bo_create(struct npu_device *ndev, size_t size)
{
	struct drm_gem_shmem_object *shmem = drm_gem_shmem_create(&ndev->drm, size);

	/* shmem calls a lack of memory for its inode ENOSPC, which here means a limit. */
	if (IS_ERR(shmem))
		return ERR_PTR(-ENOMEM);

	atomic64_add(shmem->base.size, &ndev->memory_bytes);
	return &shmem->base;
}

static int npu_bo_map_own(struct npu_bo *bo, struct device *dev)
{
	struct drm_gem_object *obj = &bo->base.base;
	struct sg_table *sgt;
	int err;

	err = drm_gem_shmem_pin(&bo->base);
	if (err)
		return err;

	sgt = drm_gem_shmem_get_sg_table(&bo->base);
	if (IS_ERR(sgt)) {
		err = PTR_ERR(sgt);
		goto err_unpin;
	}

	err = dma_map_sgtable(dev, sgt, DMA_BIDIRECTIONAL, 0);
	if (err)
		goto err_free;

	bo->sgt = sgt;
	atomic64_add(obj->size, &to_npu_device(obj->dev)->pinned_bytes);
	return 0;

err_free:
	sg_free_table(sgt);
	kfree(sgt);
err_unpin:
	drm_gem_shmem_unpin(&bo->base);
	return err;
}

static void npu_bo_unmap_own(struct npu_bo *bo, struct device *dev)
{
	struct drm_gem_object *obj = &bo->base.base;

	atomic64_sub(obj->size, &to_npu_device(obj->dev)->pinned_bytes);
	dma_unmap_sgtable(dev, bo->sgt, DMA_BIDIRECTIONAL, 0);
	sg_free_table(bo->sgt);
	kfree(bo->sgt);
	drm_gem_shmem_unpin(&bo->base);
}

/*
 * An exporter may keep a mapping for as long as the attachment that it was made
 * for, so this does not use the one that lasts as long as the buffer.
 */
static int npu_bo_map_imported(struct npu_bo *bo, struct device *dev)
{
	struct dma_buf *dma_buf = bo->base.base.import_attach->dmabuf;
	struct dma_buf_attachment *attachment;
	struct sg_table *sgt;

	attachment = dma_buf_attach(dma_buf, dev);
	if (IS_ERR(attachment))
		return PTR_ERR(attachment);

	sgt = dma_buf_map_attachment_unlocked(attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(sgt)) {
		dma_buf_detach(dma_buf, attachment);
		return PTR_ERR(sgt);
	}

	bo->attachment = attachment;
	bo->sgt = sgt;
	return 0;
}

static void npu_bo_unmap_imported(struct npu_bo *bo)
{
	dma_buf_unmap_attachment_unlocked(bo->attachment, bo->sgt, DMA_BIDIRECTIONAL);
	dma_buf_detach(bo->attachment->dmabuf, bo->attachment);
}

/* Makes &npu_bo.sgt valid until the matching npu_bo_put_dma(). */
int npu_bo_get_dma(struct npu_bo *bo)
{
	struct drm_gem_object *obj = &bo->base.base;

	guard(mutex)(&bo->dma_lock);

	if (!bo->dma_users) {
		int err = obj->import_attach ? npu_bo_map_imported(bo, obj->dev->dev) :
					       npu_bo_map_own(bo, obj->dev->dev);

		if (err)
			return err;
	}
	bo->dma_users++;
	return 0;
}

void npu_bo_put_dma(struct npu_bo *bo)
{
	struct drm_gem_object *obj = &bo->base.base;

	guard(mutex)(&bo->dma_lock);

	if (--bo->dma_users)
		return;

	if (obj->import_attach)
		npu_bo_unmap_imported(bo);
	else
		npu_bo_unmap_own(bo, obj->dev->dev);
	bo->sgt = NULL;
}

int npu_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_create *args = data;
	struct drm_gem_object *obj;
	int err;

	if (args->flags || !args->size || args->size > npu_bo_max_size())
		return -EINVAL;

	obj = npu_bo_create(to_npu_device(drm), args->size);
	if (IS_ERR(obj))
		return PTR_ERR(obj);

	err = drm_gem_handle_create(file, obj, &args->handle);
	if (!err)
		args->size = obj->size;
	drm_gem_object_put(obj);
	return err;
}

int npu_bo_mmap_offset_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_mmap_offset *args = data;

	if (args->pad)
		return -EINVAL;

	/* Despite its name it suits any buffer, and it refuses imported ones. */
	return drm_gem_dumb_map_offset(file, drm, args->handle, &args->offset);
}
