/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_GEM_H
#define NPU_GEM_H

#include <linux/mutex.h>

#include <drm/drm_gem_shmem_helper.h>

struct npu_device;

/**
 * struct npu_bo - A buffer, of our own or imported
 * @base: the shmem object
 * @dma_lock: protects the fields below
 * @dma_users: mappings of the buffer in address spaces
 * @sgt: its bus addresses, while there are @dma_users
 * @attachment: behind @sgt, if the buffer is imported
 *
 * A buffer is pinned and mapped for DMA only while an address space maps it.
 * Unbinding empties the address spaces, and so leaves no DMA mapping behind,
 * however long handles, CPU mappings and dma-bufs keep the buffer itself.
 */
struct npu_bo {
	struct drm_gem_shmem_object base;
	struct mutex dma_lock; /* see "Locking" */
	unsigned int dma_users;
	struct sg_table *sgt;
	struct dma_buf_attachment *attachment;
};

static inline struct npu_bo *to_npu_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct npu_bo, base.base);
}

int npu_gem_init(struct npu_device *ndev);
u64 npu_bo_max_size(void);
u64 npu_bo_max_total_size(void);
struct drm_gem_object *npu_bo_create(struct npu_device *ndev, size_t size);
struct drm_gem_object *npu_bo_create_object(struct drm_device *drm, size_t size);
int npu_bo_get_dma(struct npu_bo *bo);
void npu_bo_put_dma(struct npu_bo *bo);
int npu_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int npu_bo_mmap_offset_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* NPU_GEM_H */
