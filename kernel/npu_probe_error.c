// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Why a device did not bind. The kernel's log is closed to ordinary users, so the
 * reason stays in the device's sysfs folder until the next attempt to bind it.
 */

#include <linux/device.h>
#include <linux/notifier.h>

#include "npu_compat.h"
#include "npu_probe_error.h"

/**
 * struct npu_probe_failure - The folder npu_probe_error of one device
 * @link: in npu_probe_failures
 * @dev: the device; the failure is dropped before it is
 * @kind: one of NPU_PROBE_*
 * @message: the cause and what to do about it
 * @kind_attr: shows @kind
 * @message_attr: shows @message
 * @attrs: those two, and NULL
 * @group: the folder
 */
struct npu_probe_failure {
	struct list_head link;
	struct device *dev;
	const char *kind;
	char message[160];
	struct device_attribute kind_attr;
	struct device_attribute message_attr;
	struct attribute *attrs[3];
	struct attribute_group group;
};

static LIST_HEAD(npu_probe_failures);
static DEFINE_MUTEX(npu_probe_failures_lock);

static ssize_t kind_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  container_of(attr, struct npu_probe_failure, kind_attr)->kind);
}

static ssize_t message_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  container_of(attr, struct npu_probe_failure, message_attr)->message);
}

static int npu_probe_error_publish(struct npu_probe_failure *failure)
{
	failure->kind_attr = (struct device_attribute)__ATTR_RO(kind);
	failure->message_attr = (struct device_attribute)__ATTR_RO(message);
	failure->attrs[0] = &failure->kind_attr.attr;
	failure->attrs[1] = &failure->message_attr.attr;
	sysfs_attr_init(failure->attrs[0]);
	sysfs_attr_init(failure->attrs[1]);
	failure->group.name = "npu_probe_error";
	failure->group.attrs = failure->attrs;
	return device_add_group(failure->dev, &failure->group);
}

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

	failure->dev = dev;
	failure->kind = kind;
	va_start(args, format);
	vsnprintf(failure->message, sizeof(failure->message), format, args);
	va_end(args);
	dev_err(dev, "%s\n", failure->message);

	if (npu_probe_error_publish(failure))
		kfree(failure);
	else
		list_add_tail(&failure->link, &npu_probe_failures);
	return err;
}

/* Drops the failure of @dev, or if that is NULL, those of all devices on @bus. */
static void npu_probe_error_forget(const struct bus_type *bus, struct device *dev)
{
	struct npu_probe_failure *failure, *next;

	guard(mutex)(&npu_probe_failures_lock);

	list_for_each_entry_safe(failure, next, &npu_probe_failures, link) {
		if (dev ? failure->dev != dev : failure->dev->bus != bus)
			continue;

		device_remove_group(failure->dev, &failure->group);
		list_del(&failure->link);
		kfree(failure);
	}
}

static int npu_probe_error_notify(struct notifier_block *block, unsigned long event, void *dev)
{
	if (event == BUS_NOTIFY_BIND_DRIVER || event == BUS_NOTIFY_DEL_DEVICE)
		npu_probe_error_forget(NULL, dev);
	return NOTIFY_DONE;
}

/* Each bus needs a @block of its own, which this sets up. */
int npu_probe_error_init(const struct bus_type *bus, struct notifier_block *block)
{
	block->notifier_call = npu_probe_error_notify;
	return bus_register_notifier(bus, block);
}

/* The driver is no longer registered on @bus. */
void npu_probe_error_exit(const struct bus_type *bus, struct notifier_block *block)
{
	npu_probe_error_forget(bus, NULL);
	bus_unregister_notifier(bus, block);
}
