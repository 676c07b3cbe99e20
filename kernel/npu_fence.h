/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FENCE_H
#define NPU_FENCE_H

#include <linux/types.h>

struct dma_fence;
struct npu_gate;

struct dma_fence *npu_fence_alloc(void);
void npu_fence_init(struct dma_fence *fence, u64 context, u64 seqno);
void npu_fence_signal(struct dma_fence *fence, int error);

struct npu_gate *npu_gate_create(unsigned int capacity);
void npu_gate_add(struct npu_gate *gate, struct dma_fence *fence);
struct dma_fence *npu_gate_arm(struct npu_gate *gate);
void npu_gate_force(struct npu_gate *gate);
void npu_gate_destroy(struct npu_gate *gate);

#endif /* NPU_FENCE_H */
