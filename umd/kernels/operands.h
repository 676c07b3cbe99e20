// SPDX-License-Identifier: MIT
// Helpers for operands that stay in memory.
#ifndef NPU_KERNELS_OPERANDS_H
#define NPU_KERNELS_OPERANDS_H

#include <npu/kernel.h>

NPU_INLINE npu_memory advanced(npu_memory x, uint32_t bytes) {
    return (npu_memory){x.region, x.offset + bytes};
}

// Writes zeros over the first bytes of `x`, and waits for that.
static inline void clear(npu_memory x, uint32_t bytes) {
    while (bytes != 0) {
        const struct npu_cmd_fill fill = {
            .header = {.opcode = NPU_OP_FILL, .length = sizeof fill},
            .extent = {1, 1, 1, 1},
            .run = bytes < NPU_MAX_DMA_BYTES ? bytes : NPU_MAX_DMA_BYTES,
            .destination = {x.region, 0, x.offset, {0}},
        };
        npu_wait(npu_issue(&fill));
        x = advanced(x, fill.run);
        bytes -= fill.run;
    }
}

#endif  // NPU_KERNELS_OPERANDS_H
