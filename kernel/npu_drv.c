// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's life from probe to removal, on any bus. */

#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/units.h>

#include <drm/drm_accel.h>
#include <drm/drm_drv.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_managed.h>

#include <hw/kernel_core.h>
#include <hw/mmu.h>

#include "npu_coredump.h"
#include "npu_debugfs.h"
#include "npu_device.h"
#include "npu_drv.h"
#include "npu_file.h"
#include "npu_fw.h"
#include "npu_gem.h"
#include "npu_irq.h"
#include "npu_job.h"
#include "npu_mailbox.h"
#include "npu_pm.h"
#include "npu_probe_error.h"
#include "npu_queue.h"
#include "npu_recovery.h"
#include "npu_vm.h"

static const struct drm_ioctl_desc npu_ioctls[] = {
	DRM_IOCTL_DEF_DRV(NPU_QUERY, npu_query_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_BO_CREATE, npu_bo_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_BO_MMAP_OFFSET, npu_bo_mmap_offset_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_VM_BIND, npu_vm_bind_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_CREATE, npu_queue_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_DESTROY, npu_queue_destroy_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_GET_STATE, npu_queue_get_state_ioctl, 0),
	DRM_IOCTL_DEF_DRV(NPU_SUBMIT, npu_submit_ioctl, 0),
};

static const struct file_operations npu_fops = {
	.owner = THIS_MODULE,
	DRM_ACCEL_FOPS,
#ifdef CONFIG_PROC_FS
	.show_fdinfo = drm_show_fdinfo,
#endif
};

static const struct drm_driver npu_drm_driver = {
	.driver_features = DRIVER_COMPUTE_ACCEL | DRIVER_GEM | DRIVER_GEM_GPUVA |
			   DRIVER_SYNCOBJ | DRIVER_SYNCOBJ_TIMELINE,
	.open = npu_file_open,
	.postclose = npu_file_close,
	.show_fdinfo = npu_file_show_fdinfo,
	.gem_create_object = npu_bo_create_object,
	.gem_prime_import = drm_gem_shmem_prime_import_no_map,
	.ioctls = npu_ioctls,
	.num_ioctls = ARRAY_SIZE(npu_ioctls),
	.fops = &npu_fops,
	.name = "npu",
	.desc = "npu-stack neural processing unit",
	.major = 1,
	.minor = 2,
};

static void npu_destroy_workqueue(struct drm_device *drm, void *wq)
{
	destroy_workqueue(wq);
}

static struct workqueue_struct *npu_create_workqueue(struct npu_device *ndev, const char *name)
{
	struct workqueue_struct *wq = alloc_ordered_workqueue("%s", WQ_MEM_RECLAIM, name);

	if (!wq || drmm_add_action_or_reset(&ndev->drm, npu_destroy_workqueue, wq))
		return NULL;
	return wq;
}

static int npu_init_software(struct npu_device *ndev)
{
	int err;

	spin_lock_init(&ndev->lock);
	init_waitqueue_head(&ndev->wait);
	INIT_LIST_HEAD(&ndev->files);
	hash_init(ndev->gates);
	npu_recovery_init(ndev);
	INIT_WORK(&ndev->recovery.reload, npu_fw_reload_work);

	err = drmm_mutex_init(&ndev->drm, &ndev->boot_lock);
	if (err)
		return err;

	err = drmm_mutex_init(&ndev->drm, &ndev->files_lock);
	if (err)
		return err;

	ndev->submit_wq = npu_create_workqueue(ndev, "npu-submit");
	ndev->recovery_wq = npu_create_workqueue(ndev, "npu-recovery");
	if (!ndev->submit_wq || !ndev->recovery_wq)
		return -ENOMEM;

	return npu_coredump_init(ndev);
}

static int npu_read_configuration(struct npu_device *ndev)
{
	struct drm_npu_device_info *info = &ndev->info;

	if (!npu_is_present(ndev))
		return npu_probe_error(ndev->drm.dev, -ENODEV, NPU_PROBE_DEVICE,
				       "the device does not answer: its ID reads %#x",
				       npu_read(ndev, NPU_REG_ID));

	info->sram_size = npu_read(ndev, NPU_REG_SRAM_SIZE);
	info->macs = npu_read(ndev, NPU_REG_MACS);
	info->clock_hz = (u64)npu_read(ndev, NPU_REG_CLOCK_MHZ) * MEGA;
	info->bandwidth = (u64)npu_read(ndev, NPU_REG_BANDWIDTH_MBPS) * MEGA;
	info->threads = npu_read(ndev, NPU_REG_THREADS);
	info->command_set = npu_read(ndev, NPU_REG_COMMAND_SET);
	info->features = npu_read(ndev, NPU_REG_FEATURES);
	info->cores = npu_read(ndev, NPU_REG_CORES);

	if (info->sram_size < NPU_SRAM_SIZE_MIN || info->sram_size > NPU_SRAM_SIZE_MAX ||
	    !IS_ALIGNED(info->sram_size, NPU_PAGE_SIZE))
		return npu_probe_error(ndev->drm.dev, -ENODEV, NPU_PROBE_DEVICE,
				       "the device claims %u bytes of SRAM", info->sram_size);
	if (info->cores > NPU_MAX_CORES)
		return npu_probe_error(ndev->drm.dev, -ENODEV, NPU_PROBE_DEVICE,
				       "the device claims %u kernel cores", info->cores);
	return 0;
}

static int npu_init_bus(struct npu_device *ndev)
{
	struct device *dev = ndev->drm.dev;
	int err;

	err = ndev->bus->attach(ndev);
	if (err)
		return err;

	err = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(NPU_DMA_BITS));
	if (err)
		return err;

	dma_set_max_seg_size(dev, UINT_MAX);
	ndev->bus->set_master(ndev, true);
	return npu_read_configuration(ndev);
}

/* Leaves the device silent for good, with every queue closed. */
static void npu_stop(struct npu_device *ndev)
{
	npu_fw_shut_down(ndev);
	npu_recovery_fini(ndev);
	npu_coredump_fini(ndev);
}

static int npu_bring_up(struct device *dev, const struct npu_bus *bus)
{
	struct npu_device *ndev;
	int err;

	ndev = devm_drm_dev_alloc(dev, &npu_drm_driver, struct npu_device, drm);
	if (IS_ERR(ndev))
		return PTR_ERR(ndev);

	ndev->bus = bus;
	dev_set_drvdata(dev, ndev);

	err = npu_init_software(ndev);
	if (err)
		return err;

	err = npu_init_bus(ndev);
	if (err)
		return err;

	err = npu_gem_init(ndev);
	if (err)
		return err;

	err = npu_mailbox_init(ndev);
	if (err)
		return err;

	err = npu_irq_init(ndev);
	if (err)
		return err;

	err = npu_fw_init(ndev);
	if (err)
		goto err_stop;

	err = drm_dev_register(&ndev->drm, 0);
	if (err)
		goto err_stop;

	npu_debugfs_init(ndev);
	npu_pm_init(ndev);
	return 0;

err_stop:
	npu_stop(ndev);
	return err;
}

/**
 * npu_drv_probe() - Bring a device up, and offer it to clients
 * @dev: the device, awake and with a runtime PM reference that this takes over
 * @bus: how to reach it
 *
 * Return: 0, or an error whose cause is in sysfs. The reference is then still the caller's.
 */
int npu_drv_probe(struct device *dev, const struct npu_bus *bus)
{
	int err;

	err = npu_bring_up(dev, bus);
	if (err && err != -EPROBE_DEFER)
		npu_probe_error(dev, err, NPU_PROBE_DEVICE, "cannot set up the device: %pe",
				ERR_PTR(err));
	return err;
}

/* Takes an awake device from its clients, and gives the reference back. */
void npu_drv_remove(struct device *dev)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	/* Unplugging makes waits fail at once, and a client may then reuse its buffers. */
	npu_stop(ndev);
	drm_dev_unplug(&ndev->drm);
	npu_file_detach_all(ndev);
	npu_pm_fini(ndev);
}

void npu_drv_shutdown(struct device *dev)
{
	npu_stop(dev_get_drvdata(dev));
}
