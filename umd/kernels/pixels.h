// SPDX-License-Identifier: MIT
// Fetches the taps of a sampler, from pictures that stay in memory with their channels last.
#ifndef NPU_KERNELS_PIXELS_H
#define NPU_KERNELS_PIXELS_H

#include <npu/kernel.h>

enum {
    // The floats of a group of eight vector registers.
    kLanes = NPU_KERNEL_VLEN / 4,
    // The floats of the scratch array that taps arrive in.
    kTapFloats = 4096,
};

// At most kLanes neighbouring channels of every pixel.
struct channels {
    npu_memory pictures;
    int pixels;  // of all the pictures
    int depth;   // all of a pixel's channels
    int first;
    int count;
};

NPU_INLINE int least(int a, int b) {
    return a < b ? a : b;
}

// to[i] gets the channels of the pixel indices[i]. Both arrays are in SRAM.
NPU_INLINE void fetch_pixels(float* to, const struct channels* from, const int32_t* indices,
                             int count) {
    const uint32_t bytes = from->count * sizeof *to;
    const struct npu_cmd_indexed gather = {
        .header = {.opcode = NPU_OP_GATHER, .length = sizeof gather},
        .extent = {1, 1, 1, count},
        .run = bytes,
        .rows = from->pixels,
        .row_stride = (uint64_t)from->depth * sizeof *to,
        .table = {.region = from->pictures.region,
                  .offset = from->pictures.offset + (uint64_t)from->first * sizeof *to},
        .data = {NPU_REGION_SRAM, 0, npu_sram(to), {0, 0, 0, bytes}},
        .indices = {NPU_REGION_SRAM, 0, npu_sram(indices), {0, 0, 0, sizeof *indices}},
        .index_type = NPU_TYPE_I32,
    };
    npu_wait(npu_issue(&gather));
}

#endif  // NPU_KERNELS_PIXELS_H
