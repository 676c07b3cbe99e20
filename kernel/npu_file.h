/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FILE_H
#define NPU_FILE_H

#include <linux/rwsem.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

#include <drm/drm_file.h>

struct drm_printer;
struct npu_device;
struct npu_vm;

/* The limits of &struct drm_npu_limits that are the driver's own choice. */
#define NPU_MAX_FILE_BOS		65536
#define NPU_MAX_FILE_MAPPINGS		16384
#define NPU_MAX_FILE_QUEUES		16
#define NPU_MAX_QUEUED_JOBS		256
#define NPU_MAX_SYNCS			256
#define NPU_DEFAULT_CYCLE_BUDGET	BIT_ULL(34)
#define NPU_MAX_CYCLE_BUDGET		BIT_ULL(40)

/**
 * struct npu_usage - What a client's jobs have used
 * @engine_ns: time on the engines
 * @cycles: modelled cycles of those that have ended
 * @jobs: jobs that succeeded
 */
struct npu_usage {
	u64 engine_ns;
	u64 cycles;
	u64 jobs;
};

/**
 * struct npu_file - A client: one open file
 * @ndev: the device
 * @link: in &npu_device.files
 * @client_id: as fdinfo shows it
 * @vm: the address space, or NULL once the file is detached from the device
 * @bos_lock: protects @bos and @bo_bytes
 * @bos: handles of buffers
 * @bo_bytes: the size of those buffers
 * @queues_lock: read-held while using a queue, so that it is not destroyed
 * @queues: by handle
 * @usage: protected by &npu_device.lock
 */
struct npu_file {
	struct npu_device *ndev;
	struct list_head link;
	u64 client_id;
	struct npu_vm *vm;
	spinlock_t bos_lock; /* nothing nests inside it */
	unsigned int bos;
	u64 bo_bytes;
	struct rw_semaphore queues_lock;
	struct xarray queues;
	struct npu_usage usage;
};

int npu_file_open(struct drm_device *drm, struct drm_file *file);
void npu_file_close(struct drm_device *drm, struct drm_file *file);
void npu_file_detach_all(struct npu_device *ndev);
void npu_file_show_fdinfo(struct drm_printer *p, struct drm_file *file);
int npu_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* NPU_FILE_H */
