// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, which has a driver for each bus. */

#include <linux/module.h>

#include "npu_device.h"
#include "npu_pci.h"
#include "npu_platform.h"
#include "npu_queue.h"

static int __init npu_init(void)
{
	int err;

	err = npu_queue_module_init();
	if (err)
		return err;

	err = npu_pci_register();
	if (err)
		goto err_queue;

	err = npu_platform_register();
	if (err)
		goto err_pci;

	return 0;

err_pci:
	npu_pci_unregister();
err_queue:
	npu_queue_module_exit();
	return err;
}
module_init(npu_init);

static void __exit npu_exit(void)
{
	npu_platform_unregister();
	npu_pci_unregister();
	npu_queue_module_exit();
}
module_exit(npu_exit);

MODULE_DESCRIPTION("Driver for the npu-stack neural processing unit");
MODULE_FIRMWARE(NPU_FIRMWARE_NAME);
MODULE_IMPORT_NS(NPU_DMA_BUF_NAMESPACE);
MODULE_LICENSE("Dual MIT/GPL");
