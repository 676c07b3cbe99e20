/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PM_H
#define NPU_PM_H

#include <linux/pci.h>
#include <linux/pm.h>

struct npu_device;

extern const struct dev_pm_ops npu_pm_ops;
extern const struct pci_error_handlers npu_pci_error_handlers;

void npu_pm_init(struct npu_device *ndev);
void npu_pm_fini(struct npu_device *ndev);
int npu_pm_get(struct npu_device *ndev);
void npu_pm_put(struct npu_device *ndev);

#endif /* NPU_PM_H */
