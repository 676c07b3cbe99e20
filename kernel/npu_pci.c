// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The NPU as a PCI Express function. */

#include <linux/module.h>
#include <linux/pci.h>

#include "npu_device.h"
#include "npu_drv.h"
#include "npu_pci.h"
#include "npu_pm.h"
#include "npu_probe_error.h"
#include "npu_sysfs.h"

static int npu_pci_attach(struct npu_device *ndev)
{
	struct pci_dev *pdev = to_pci_dev(ndev->drm.dev);
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	if (pci_resource_len(pdev, 0) < NPU_BAR_SIZE)
		return -ENODEV;

	ndev->registers = pcim_iomap_region(pdev, 0, KBUILD_MODNAME);
	if (IS_ERR(ndev->registers))
		return PTR_ERR(ndev->registers);

	err = pci_alloc_irq_vectors(pdev, 1, NPU_MSIX_VECTORS, PCI_IRQ_MSIX | PCI_IRQ_MSI);
	if (err < 0)
		return err;

	ndev->irq = pci_irq_vector(pdev, 0);
	return 0;
}

static void npu_pci_set_master(struct npu_device *ndev, bool master)
{
	if (master)
		pci_set_master(to_pci_dev(ndev->drm.dev));
	else
		pci_clear_master(to_pci_dev(ndev->drm.dev));
}

static const struct npu_bus npu_pci_bus = {
	.attach = npu_pci_attach,
	.set_master = npu_pci_set_master,
};

static int npu_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	return npu_drv_probe(&pdev->dev, &npu_pci_bus);
}

static void npu_pci_remove(struct pci_dev *pdev)
{
	npu_drv_remove(&pdev->dev);
}

static void npu_pci_shutdown(struct pci_dev *pdev)
{
	npu_drv_shutdown(&pdev->dev);
}

static void npu_pci_reset_prepare(struct pci_dev *pdev)
{
	npu_pm_suspend(&pdev->dev);
}

static void npu_pci_reset_done(struct pci_dev *pdev)
{
	npu_pm_reset_done(&pdev->dev);
}

static const struct pci_error_handlers npu_pci_error_handlers = {
	.reset_prepare = npu_pci_reset_prepare,
	.reset_done = npu_pci_reset_done,
};

static const struct dev_pm_ops npu_pci_pm_ops = {
	SYSTEM_SLEEP_PM_OPS(npu_pm_suspend, npu_pm_resume)
	RUNTIME_PM_OPS(npu_pm_suspend, npu_pm_resume, NULL)
};

static const struct attribute_group *npu_pci_groups[] = { &npu_device_group, NULL };

static const struct pci_device_id npu_pci_ids[] = {
	{ PCI_DEVICE(NPU_PCI_VENDOR_ID, NPU_PCI_DEVICE_ID) },
	{ }
};
MODULE_DEVICE_TABLE(pci, npu_pci_ids);

static struct pci_driver npu_pci_driver = {
	.name = KBUILD_MODNAME,
	.id_table = npu_pci_ids,
	.probe = npu_pci_probe,
	.remove = npu_pci_remove,
	.shutdown = npu_pci_shutdown,
	.err_handler = &npu_pci_error_handlers,
	.dev_groups = npu_pci_groups,
	.driver.pm = pm_ptr(&npu_pci_pm_ops),
};

static struct notifier_block npu_pci_notifier;

int npu_pci_register(void)
{
	int err;

	err = npu_probe_error_init(&pci_bus_type, &npu_pci_notifier);
	if (err)
		return err;

	err = pci_register_driver(&npu_pci_driver);
	if (err)
		npu_probe_error_exit(&pci_bus_type, &npu_pci_notifier);
	return err;
}

void npu_pci_unregister(void)
{
	pci_unregister_driver(&npu_pci_driver);
	npu_probe_error_exit(&pci_bus_type, &npu_pci_notifier);
}
