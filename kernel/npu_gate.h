/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_GATE_H
#define NPU_GATE_H

#include <linux/types.h>

struct dma_fence;
struct npu_device;
struct npu_gate;

struct npu_gate *npu_gate_create(struct npu_device *ndev, unsigned int capacity);
struct npu_gate *npu_gate_get(struct npu_gate *gate);
void npu_gate_put(struct npu_gate *gate);
void npu_gate_add(struct npu_gate *gate, struct dma_fence *fence);
struct dma_fence *npu_gate_arm(struct npu_gate *gate);
bool npu_gate_is_blocked(const struct npu_gate *gate);
bool npu_gate_has_failed(const struct npu_gate *gate);

#endif /* NPU_GATE_H */
