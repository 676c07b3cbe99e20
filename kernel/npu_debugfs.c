// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The firmware's log, the queues, and recovery on demand. */

#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include <drm/drm_drv.h>

#include "npu_debugfs.h"
#include "npu_pm.h"
#include "npu_queue.h"
#include "npu_recovery.h"
#include "npu_state.h"

/* The log of the latest boot. It stays readable while the device sleeps. */
static int firmware_log_show(struct seq_file *m, void *unused)
{
	char *text __free(kfree) = kmalloc(NPU_LOG_SIZE, GFP_KERNEL);
	struct npu_device *ndev = m->private;
	int idx;

	if (!text)
		return -ENOMEM;

	if (!drm_dev_enter(&ndev->drm, &idx))
		return -ENODEV;

	seq_write(m, text, npu_log_copy(ndev->mailbox.shared, text));
	drm_dev_exit(idx);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(firmware_log);

static int queues_show(struct seq_file *m, void *unused)
{
	struct npu_device *ndev = m->private;
	unsigned int slot;

	seq_puts(m, "slot client priority submitted completed in-flight status cause process\n");

	guard(spinlock_irq)(&ndev->lock);
	for (slot = 0; slot < NPU_MAX_QUEUES; slot++) {
		const struct npu_queue *queue = ndev->queues[slot];

		if (queue)
			seq_printf(m, "%4u %6llu %8u %9llu %9llu %9u %6u %5u %s[%d]\n", slot,
				   queue->client_id, queue->priority, queue->submitted,
				   queue->state.completed, queue->in_flight, queue->state.status,
				   queue->state.cause, queue->comm, queue->pid);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(queues);

static int npu_debugfs_recover(struct npu_device *ndev, enum npu_recovery_step step)
{
	int idx, err;

	if (!drm_dev_enter(&ndev->drm, &idx))
		return -ENODEV;

	err = npu_pm_get(ndev);
	if (err)
		goto out_exit;

	scoped_guard(spinlock_irq, &ndev->lock) {
		if (ndev->state == NPU_STATE_GONE)
			err = -ENODEV;
		else if (step == NPU_RECOVERY_RESET_ENGINES)
			npu_recovery_reset_engines(ndev);
		else
			npu_state_fail(ndev, DRM_NPU_CAUSE_RESET,
				       "recovery was forced through debugfs");
	}
	wait_event(ndev->wait, !READ_ONCE(ndev->recovery.engine_reset.pending));
	flush_work(&ndev->recovery.reload);
	npu_pm_put(ndev);
out_exit:
	drm_dev_exit(idx);
	return err;
}

static int reset_engines_set(void *ndev, u64 value)
{
	return npu_debugfs_recover(ndev, NPU_RECOVERY_RESET_ENGINES);
}
DEFINE_DEBUGFS_ATTRIBUTE(reset_engines_fops, NULL, reset_engines_set, "%llu\n");

static int reload_firmware_set(void *ndev, u64 value)
{
	return npu_debugfs_recover(ndev, NPU_RECOVERY_RELOAD_FIRMWARE);
}
DEFINE_DEBUGFS_ATTRIBUTE(reload_firmware_fops, NULL, reload_firmware_set, "%llu\n");

void npu_debugfs_init(struct npu_device *ndev)
{
	struct dentry *root = ndev->drm.debugfs_root;

	debugfs_create_file("firmware_log", 0400, root, ndev, &firmware_log_fops);
	debugfs_create_file("queues", 0400, root, ndev, &queues_fops);
	debugfs_create_file_unsafe("reset_engines", 0200, root, ndev, &reset_engines_fops);
	debugfs_create_file_unsafe("reload_firmware", 0200, root, ndev, &reload_firmware_fops);
}
