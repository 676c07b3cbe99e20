// SPDX-License-Identifier: MIT
// The sizes by which the compiler chooses among the kernels of rank.c.
#ifndef NPU_KERNELS_RANKING_LIMITS_H
#define NPU_KERNELS_RANKING_LIMITS_H

enum {
    kRankLanes = 256,      // keys in a group of eight vector registers
    kRankCapacity = 2048,  // keys in scratch
    kRankMostBest = 1024,  // that one scan finds among more than those
};

#endif  // NPU_KERNELS_RANKING_LIMITS_H
