// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What anyone may know without opening the device: its load and its failures. */

#include <linux/device.h>

#include "npu_device.h"
#include "npu_gem.h"
#include "npu_sysfs.h"

static struct npu_stats npu_sysfs_stats(struct device *dev)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	guard(spinlock_irq)(&ndev->lock);
	return ndev->stats;
}

static ssize_t jobs_completed_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).jobs_completed);
}
static DEVICE_ATTR_RO(jobs_completed);

static ssize_t jobs_failed_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).jobs_failed);
}
static DEVICE_ATTR_RO(jobs_failed);

static ssize_t jobs_cancelled_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).jobs_cancelled);
}
static DEVICE_ATTR_RO(jobs_cancelled);

static ssize_t queues_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).queues);
}
static DEVICE_ATTR_RO(queues);

static ssize_t queue_aborts_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).queue_aborts);
}
static DEVICE_ATTR_RO(queue_aborts);

static ssize_t engine_resets_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).engine_resets);
}
static DEVICE_ATTR_RO(engine_resets);

static ssize_t firmware_reloads_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).firmware_reloads);
}
static DEVICE_ATTR_RO(firmware_reloads);

static ssize_t busy_time_us_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", div_u64(npu_sysfs_stats(dev).busy_ns, NSEC_PER_USEC));
}
static DEVICE_ATTR_RO(busy_time_us);

static ssize_t memory_bytes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%lld\n", atomic64_read(&ndev->memory_bytes));
}
static DEVICE_ATTR_RO(memory_bytes);

static ssize_t firmware_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	guard(spinlock_irq)(&ndev->lock);
	return sysfs_emit(buf, "%u.%u\n", ndev->fw.hello.major, ndev->fw.hello.minor);
}
static DEVICE_ATTR_RO(firmware_version);

/* These three have the names under which GNOME Resources looks for any NPU's load. */
static ssize_t npu_busy_percent_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_sysfs_stats(dev).busy_percent);
}
static DEVICE_ATTR_RO(npu_busy_percent);

static ssize_t npu_memory_utilization_show(struct device *dev, struct device_attribute *attr,
					   char *buf)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%lld\n", atomic64_read(&ndev->pinned_bytes));
}
static DEVICE_ATTR_RO(npu_memory_utilization);

static ssize_t npu_memory_total_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", npu_bo_max_size());
}
static DEVICE_ATTR_RO(npu_memory_total);

static struct attribute *npu_device_attrs[] = {
	&dev_attr_jobs_completed.attr,
	&dev_attr_jobs_failed.attr,
	&dev_attr_jobs_cancelled.attr,
	&dev_attr_queues.attr,
	&dev_attr_queue_aborts.attr,
	&dev_attr_engine_resets.attr,
	&dev_attr_firmware_reloads.attr,
	&dev_attr_busy_time_us.attr,
	&dev_attr_memory_bytes.attr,
	&dev_attr_npu_busy_percent.attr,
	&dev_attr_npu_memory_utilization.attr,
	&dev_attr_npu_memory_total.attr,
	&dev_attr_firmware_version.attr,
	NULL
};

const struct attribute_group npu_device_group = { .attrs = npu_device_attrs };
