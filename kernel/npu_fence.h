/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FENCE_H
#define NPU_FENCE_H

#include <linux/types.h>

struct dma_fence;

struct dma_fence *npu_fence_alloc(void);
void npu_fence_init(struct dma_fence *fence, u64 context, u64 seqno);
void npu_fence_signal(struct dma_fence *fence, int error);
bool npu_fence_has_failed(struct dma_fence *fence);

#endif /* NPU_FENCE_H */
