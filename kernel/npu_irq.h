/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_IRQ_H
#define NPU_IRQ_H

struct npu_device;

int npu_irq_init(struct npu_device *ndev);

/* This needs &npu_device.lock. */
void npu_irq_poll(struct npu_device *ndev);

#endif /* NPU_IRQ_H */
