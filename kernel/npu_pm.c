// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Power management. The firmware holds no state, so runtime suspend, system
 * sleep and a reset by the bus are all the same: let the jobs that it has
 * finish, halt it, and later boot it afresh.
 */

#include <linux/pm_runtime.h>

#include <drm/drm_print.h>

#include "npu_fw.h"
#include "npu_pm.h"

#define NPU_AUTOSUSPEND_MS	2000
/* A client's long job may delay system sleep, but not prevent it. */
#define NPU_DRAIN_TIMEOUT	(30 * HZ)

static void npu_pm_set_draining(struct npu_device *ndev, bool draining)
{
	guard(spinlock_irq)(&ndev->lock);
	ndev->draining = draining;
}

int npu_pm_suspend(struct device *dev)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	npu_pm_set_draining(ndev, true);
	if (!wait_event_timeout(ndev->wait, !READ_ONCE(ndev->jobs_in_flight), NPU_DRAIN_TIMEOUT))
		drm_notice(&ndev->drm, "cancelling the jobs that are still running\n");

	guard(mutex)(&ndev->boot_lock);
	npu_fw_halt(ndev);
	return 0;
}

/* A device that does not come back is GONE, which its clients learn from their jobs. */
int npu_pm_resume(struct device *dev)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	guard(mutex)(&ndev->boot_lock);
	/* After hibernation its bus may have been reset, or another kernel may have booted it. */
	if (ndev->state != NPU_STATE_GONE)
		ndev->bus->set_master(ndev, true);
	npu_fw_halt(ndev);
	npu_pm_set_draining(ndev, false);
	npu_fw_start(ndev);
	return 0;
}

/* Follows npu_pm_suspend() and a reset, which gives a device that was lost another chance. */
void npu_pm_reset_done(struct device *dev)
{
	npu_fw_revive(dev_get_drvdata(dev));
	npu_pm_resume(dev);
}

/* Wakes the device and keeps it awake. Each job holds one such reference. */
int npu_pm_get(struct npu_device *ndev)
{
	return pm_runtime_resume_and_get(ndev->drm.dev);
}

void npu_pm_put(struct npu_device *ndev)
{
	pm_runtime_mark_last_busy(ndev->drm.dev);
	pm_runtime_put_autosuspend(ndev->drm.dev);
}

/* The bus holds a reference across probe and removal; hand it over and back. */
void npu_pm_init(struct npu_device *ndev)
{
	struct device *dev = ndev->drm.dev;

	pm_runtime_set_autosuspend_delay(dev, NPU_AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_allow(dev);
	npu_pm_put(ndev);
}

void npu_pm_fini(struct npu_device *ndev)
{
	struct device *dev = ndev->drm.dev;

	pm_runtime_get_noresume(dev);
	pm_runtime_forbid(dev);
	pm_runtime_dont_use_autosuspend(dev);
}
