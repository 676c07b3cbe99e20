// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What anyone may know without opening the device: its load, and why it did not bind. */

#include <linux/device.h>

#include "npu_device.h"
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

static struct attribute *npu_device_attrs[] = {
	&dev_attr_jobs_completed.attr,
	&dev_attr_jobs_failed.attr,
	&dev_attr_queues.attr,
	&dev_attr_queue_aborts.attr,
	&dev_attr_engine_resets.attr,
	&dev_attr_firmware_reloads.attr,
	&dev_attr_busy_time_us.attr,
	&dev_attr_memory_bytes.attr,
	&dev_attr_firmware_version.attr,
	NULL
};

static const struct attribute_group npu_device_group = { .attrs = npu_device_attrs };
const struct attribute_group *npu_device_groups[] = { &npu_device_group, NULL };

/*
 * A device that failed to bind has no attributes of ours, and the kernel's log
 * is closed to ordinary users. So the driver keeps each device's last failure.
 */
struct npu_probe_failure {
	struct list_head link;
	struct device *dev;
	const char *kind;
	char text[160];
};

static LIST_HEAD(npu_probe_failures);
static DEFINE_MUTEX(npu_probe_failures_lock);

/**
 * npu_probe_error() - Log and keep the reason why a probe fails
 * @dev: the device
 * @err: the error
 * @kind: one of NPU_PROBE_*
 * @format: the cause and what to do about it
 *
 * Only the first report of a probe counts, as it is the most specific.
 *
 * Return: @err.
 */
int npu_probe_error(struct device *dev, int err, const char *kind, const char *format, ...)
{
	struct npu_probe_failure *failure;
	va_list args;

	guard(mutex)(&npu_probe_failures_lock);

	list_for_each_entry(failure, &npu_probe_failures, link)
		if (failure->dev == dev)
			return err;

	failure = kzalloc_obj(*failure, GFP_KERNEL);
	if (!failure)
		return err;

	failure->dev = get_device(dev);
	failure->kind = kind;
	va_start(args, format);
	vsnprintf(failure->text, sizeof(failure->text), format, args);
	va_end(args);
	list_add_tail(&failure->link, &npu_probe_failures);
	dev_err(dev, "%s\n", failure->text);
	return err;
}

/* Drops the failures of @dev and of devices that were removed, or all if @dev is NULL. */
void npu_probe_error_forget(struct device *dev)
{
	struct npu_probe_failure *failure, *next;

	guard(mutex)(&npu_probe_failures_lock);

	list_for_each_entry_safe(failure, next, &npu_probe_failures, link) {
		if (dev && failure->dev != dev && device_is_registered(failure->dev))
			continue;

		list_del(&failure->link);
		put_device(failure->dev);
		kfree(failure);
	}
}

static ssize_t probe_errors_show(struct device_driver *driver, char *buf)
{
	struct npu_probe_failure *failure;
	int size = 0;

	guard(mutex)(&npu_probe_failures_lock);

	list_for_each_entry(failure, &npu_probe_failures, link)
		if (device_is_registered(failure->dev))
			size += sysfs_emit_at(buf, size, "%s %s %s\n", dev_name(failure->dev),
					      failure->kind, failure->text);
	return size;
}
static DRIVER_ATTR_RO(probe_errors);

static struct attribute *npu_driver_attrs[] = {
	&driver_attr_probe_errors.attr,
	NULL
};

static const struct attribute_group npu_driver_group = { .attrs = npu_driver_attrs };
const struct attribute_group *npu_driver_groups[] = { &npu_driver_group, NULL };
