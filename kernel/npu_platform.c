// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The NPU as a node of a device tree. Its binding is in devicetree/. */

#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/sched/signal.h>

#include <hw/platform.h>

#include "npu_device.h"
#include "npu_drv.h"
#include "npu_platform.h"
#include "npu_pm.h"
#include "npu_probe_error.h"
#include "npu_sysfs.h"

static int npu_platform_attach(struct npu_device *ndev)
{
	struct platform_device *pdev = to_platform_device(ndev->drm.dev);
	struct resource *window;
	int irq;

	ndev->registers = devm_platform_get_and_ioremap_resource(pdev, 0, &window);
	if (IS_ERR(ndev->registers))
		return PTR_ERR(ndev->registers);

	if (resource_size(window) < NPU_BAR_SIZE)
		return -ENODEV;

	irq = platform_get_irq(pdev, 0);
	if (irq < 0)
		return irq;

	ndev->irq = irq;
	return 0;
}

static void npu_platform_control(struct npu_device *ndev, u32 bits)
{
	npu_write(ndev, NPU_REG_BUS_CONTROL, bits);
	npu_read(ndev, NPU_REG_BUS_CONTROL);
}

static void npu_platform_set_master(struct npu_device *ndev, bool master)
{
	npu_platform_control(ndev, master ? NPU_BUS_MASTER : 0);
}

static const struct npu_bus npu_platform_bus = {
	.attach = npu_platform_attach,
	.set_master = npu_platform_set_master,
};

/* The file that the PCI core gives each function, for a bus that has none. */
static ssize_t reset_store(struct device *dev, struct device_attribute *attr, const char *buf,
			   size_t count)
{
	struct npu_device *ndev = dev_get_drvdata(dev);

	if (!sysfs_streq(buf, "1"))
		return -EINVAL;

	/* Unbinding holds this lock while it waits for us. */
	if (!device_trylock(dev))
		return restart_syscall();

	pm_runtime_get_sync(dev);
	npu_pm_suspend(dev);
	npu_platform_control(ndev, npu_read(ndev, NPU_REG_BUS_CONTROL) | NPU_BUS_RESET);
	npu_pm_reset_done(dev);
	npu_pm_put(ndev);
	device_unlock(dev);
	return count;
}
static DEVICE_ATTR_WO(reset);

static struct attribute *npu_platform_attrs[] = { &dev_attr_reset.attr, NULL };
static const struct attribute_group npu_platform_group = { .attrs = npu_platform_attrs };
static const struct attribute_group *npu_platform_groups[] = {
	&npu_platform_group, &npu_device_group, NULL
};

static void npu_platform_disable_pm(struct device *dev)
{
	pm_runtime_disable(dev);
	pm_runtime_put_noidle(dev);
	pm_runtime_set_suspended(dev);
}

static int npu_platform_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	int err;

	pm_runtime_get_noresume(dev);
	pm_runtime_set_active(dev);
	pm_runtime_enable(dev);

	err = npu_drv_probe(dev, &npu_platform_bus);
	if (err)
		npu_platform_disable_pm(dev);
	return err;
}

static void npu_platform_remove(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;

	pm_runtime_get_sync(dev);
	npu_drv_remove(dev);
	pm_runtime_put_noidle(dev);
	npu_platform_disable_pm(dev);
}

static void npu_platform_shutdown(struct platform_device *pdev)
{
	npu_drv_shutdown(&pdev->dev);
}

static DEFINE_RUNTIME_DEV_PM_OPS(npu_platform_pm_ops, npu_pm_suspend, npu_pm_resume, NULL);

static const struct of_device_id npu_platform_ids[] = {
	{ .compatible = NPU_DT_COMPATIBLE },
	{ }
};
MODULE_DEVICE_TABLE(of, npu_platform_ids);

static struct platform_driver npu_platform_driver = {
	.probe = npu_platform_probe,
	.remove = npu_platform_remove,
	.shutdown = npu_platform_shutdown,
	.driver = {
		.name = KBUILD_MODNAME,
		.of_match_table = npu_platform_ids,
		.dev_groups = npu_platform_groups,
		.pm = pm_ptr(&npu_platform_pm_ops),
	},
};

static struct notifier_block npu_platform_notifier;

int npu_platform_register(void)
{
	int err;

	err = npu_probe_error_init(&platform_bus_type, &npu_platform_notifier);
	if (err)
		return err;

	err = platform_driver_register(&npu_platform_driver);
	if (err)
		npu_probe_error_exit(&platform_bus_type, &npu_platform_notifier);
	return err;
}

void npu_platform_unregister(void)
{
	platform_driver_unregister(&npu_platform_driver);
	npu_probe_error_exit(&platform_bus_type, &npu_platform_notifier);
}
