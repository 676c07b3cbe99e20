/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PM_H
#define NPU_PM_H

struct device;
struct npu_device;

int npu_pm_suspend(struct device *dev);
int npu_pm_resume(struct device *dev);
void npu_pm_reset_done(struct device *dev);

void npu_pm_init(struct npu_device *ndev);
void npu_pm_fini(struct npu_device *ndev);
int npu_pm_get(struct npu_device *ndev);
void npu_pm_put(struct npu_device *ndev);

#endif /* NPU_PM_H */
