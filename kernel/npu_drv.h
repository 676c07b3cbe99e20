/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_DRV_H
#define NPU_DRV_H

struct device;
struct npu_bus;

int npu_drv_probe(struct device *dev, const struct npu_bus *bus);
void npu_drv_remove(struct device *dev);
void npu_drv_shutdown(struct device *dev);

#endif /* NPU_DRV_H */
