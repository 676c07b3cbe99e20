// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients: opening, closing, and what they can learn about the device. */

#include <linux/uaccess.h>

#include <drm/drm_drv.h>
#include <drm/drm_print.h>

#include <hw/commands.h>
#include <hw/mmu.h>

#include "npu_device.h"
#include "npu_file.h"
#include "npu_gem.h"
#include "npu_queue.h"
#include "npu_vm.h"

static int npu_file_attach(struct npu_file *nfile)
{
	struct npu_device *ndev = nfile->ndev;

	nfile->vm = npu_vm_create(ndev);
	if (IS_ERR(nfile->vm))
		return PTR_ERR(nfile->vm);

	guard(mutex)(&ndev->files_lock);
	list_add_tail(&nfile->link, &ndev->files);
	return 0;
}

/*
 * Gives up all that involves the device, DMA mappings above all, which must not
 * outlast the driver's binding. Buffers and syncobjs stay until the file closes.
 */
static void npu_file_detach(struct npu_file *nfile)
{
	if (!nfile->vm)
		return;

	npu_queue_destroy_all(nfile);
	npu_vm_destroy(nfile->vm);
	nfile->vm = NULL;
}

/* The device is stopped and unplugged, so every queue is closed and no ioctl uses one. */
void npu_file_detach_all(struct npu_device *ndev)
{
	unsigned int before, left = UINT_MAX;
	struct npu_file *nfile;

	guard(mutex)(&ndev->files_lock);

	/* Jobs may wait for those of other clients. */
	do {
		before = left;
		left = 0;
		list_for_each_entry(nfile, &ndev->files, link)
			left += npu_queue_settle_all(nfile);
	} while (left && left < before);

	list_for_each_entry(nfile, &ndev->files, link)
		npu_file_detach(nfile);
}

int npu_file_open(struct drm_device *drm, struct drm_file *file)
{
	struct npu_file *nfile;
	int idx, err = -ENODEV;

	nfile = kzalloc_obj(*nfile, GFP_KERNEL_ACCOUNT);
	if (!nfile)
		return -ENOMEM;

	nfile->ndev = to_npu_device(drm);
	nfile->client_id = file->client_id;
	spin_lock_init(&nfile->bos_lock);
	init_rwsem(&nfile->queues_lock);
	xa_init_flags(&nfile->queues, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);

	if (drm_dev_enter(drm, &idx)) {
		err = npu_file_attach(nfile);
		drm_dev_exit(idx);
	}
	if (err) {
		kfree(nfile);
		return err;
	}

	file->driver_priv = nfile;
	return 0;
}

void npu_file_close(struct drm_device *drm, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;
	int idx;

	/* Waiting for the device under files_lock would hold up other clients. */
	if (drm_dev_enter(drm, &idx)) {
		npu_file_detach(nfile);
		drm_dev_exit(idx);
	}

	scoped_guard(mutex, &nfile->ndev->files_lock) {
		npu_file_detach(nfile);
		list_del(&nfile->link);
	}

	xa_destroy(&nfile->queues);
	kfree(nfile);
}

void npu_file_show_fdinfo(struct drm_printer *p, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;
	struct npu_usage usage;

	scoped_guard(spinlock_irq, &nfile->ndev->lock)
		usage = nfile->usage;

	drm_printf(p, "drm-engine-npu:\t%llu ns\n", usage.engine_ns);
	drm_printf(p, "drm-cycles-npu:\t%llu\n", usage.cycles);
	drm_printf(p, "drm-maxfreq-npu:\t%llu Hz\n", nfile->ndev->info.clock_hz);
	drm_printf(p, "npu-jobs:\t%llu\n", usage.jobs);
	drm_show_memory_stats(p, file);
}

static int npu_query_answer(struct drm_npu_query *args, const void *answer, u32 size)
{
	void __user *to = u64_to_user_ptr(args->pointer);
	u32 common = min(args->size, size);

	if (to && (copy_to_user(to, answer, common) ||
		   clear_user(to + common, args->size - common)))
		return -EFAULT;

	args->size = size;
	return 0;
}

static int npu_query_firmware(struct npu_device *ndev, struct drm_npu_query *args)
{
	struct drm_npu_firmware_info info = {};

	scoped_guard(spinlock_irq, &ndev->lock) {
		info.major = ndev->fw.hello.major;
		info.minor = ndev->fw.hello.minor;
		info.features = ndev->fw.hello.features & NPU_FW_FEATURES;
	}
	return npu_query_answer(args, &info, sizeof(info));
}

static int npu_query_limits(struct drm_npu_query *args)
{
	const struct drm_npu_limits limits = {
		.va_start = NPU_VA_USER_START,
		.va_end = NPU_VA_USER_END,
		.max_bo_size = npu_bo_max_size(),
		.default_cycle_budget = NPU_DEFAULT_CYCLE_BUDGET,
		.max_cycle_budget = NPU_MAX_CYCLE_BUDGET,
		.page_size = NPU_PAGE_SIZE,
		.max_mappings = NPU_MAX_FILE_MAPPINGS,
		.max_queues = NPU_MAX_FILE_QUEUES,
		.max_device_queues = NPU_MAX_QUEUES,
		.max_queued_jobs = NPU_MAX_QUEUED_JOBS,
		.max_syncs = NPU_MAX_SYNCS,
		.max_regions = NPU_MAX_REGIONS,
		.max_total_bo_size = npu_bo_max_total_size(),
		.max_bos = NPU_MAX_FILE_BOS,
	};

	return npu_query_answer(args, &limits, sizeof(limits));
}

int npu_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct npu_device *ndev = to_npu_device(drm);
	struct drm_npu_query *args = data;

	if (args->size > SZ_4K)
		return -E2BIG;

	switch (args->type) {
	case DRM_NPU_QUERY_DEVICE:
		return npu_query_answer(args, &ndev->info, sizeof(ndev->info));
	case DRM_NPU_QUERY_FIRMWARE:
		return npu_query_firmware(ndev, args);
	case DRM_NPU_QUERY_LIMITS:
		return npu_query_limits(args);
	default:
		return -EINVAL;
	}
}
