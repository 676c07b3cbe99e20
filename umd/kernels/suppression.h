// SPDX-License-Identifier: MIT
// Non-maximum suppression. Candidates are found in batches, best first, since the limit is mostly
// reached long before they run out. Each box that is kept is compared with 256 of them at once.
#ifndef NPU_KERNELS_SUPPRESSION_H
#define NPU_KERNELS_SUPPRESSION_H

#include <math.h>

#include "operands.h"
#include "scan.h"

struct box {
    float top;
    float left;
    float bottom;
    float right;
};

// Candidates, as vectors.
struct group {
    float top[kRankLanes];
    float left[kRankLanes];
    float bottom[kRankLanes];
    float right[kRankLanes];
    float area[kRankLanes];
};

// What a room's window holds between two scans.
struct staging {
    struct box boxes[kRankLanes];
    struct box spare[2][kRankLanes];  // for a search's `fetch`
    int32_t indices[kRankLanes];
};

// What a kernel asks for, and below that, how far a row has got.
struct search {
    // Puts these boxes of `source` in the staging's, and waits for that.
    void (*fetch)(const struct search* s, const int32_t* indices, uint32_t count);
    const void* source;
    struct room* room;
    uint32_t n;
    uint32_t most;  // entries in a row of the result
    uint32_t limit;
    float iou;
    float score;
    bool inclusive_iou;
    bool inclusive_score;
    bool ordered_corners;

    npu_memory kept;
    uint32_t count;
};

NPU_INLINE struct staging* staging_of(const struct search* s) {
    return (struct staging*)s->room->window;
}

static inline void load_group(struct group* to, const struct search* s, const int32_t* indices,
                              size_t vl) {
    const struct box* from = staging_of(s)->boxes;
    s->fetch(s, indices, vl);
    const float* corners[2][2] = {{&from->top, &from->bottom}, {&from->left, &from->right}};
    float* edges[2][2] = {{to->top, to->bottom}, {to->left, to->right}};
    vfloat32m8_t area = __riscv_vfmv_v_f_f32m8(1, vl);
    for (int axis = 0; axis < 2; ++axis) {
        const vfloat32m8_t a = __riscv_vlse32_v_f32m8(corners[axis][0], sizeof *from, vl);
        const vfloat32m8_t b = __riscv_vlse32_v_f32m8(corners[axis][1], sizeof *from, vl);
        const vfloat32m8_t low = s->ordered_corners ? a : __riscv_vfmin(a, b, vl);
        const vfloat32m8_t high = s->ordered_corners ? b : __riscv_vfmax(a, b, vl);
        __riscv_vse32(edges[axis][0], low, vl);
        __riscv_vse32(edges[axis][1], high, vl);
        area = __riscv_vfmul(area, __riscv_vfsub(high, low, vl), vl);
    }
    __riscv_vse32(to->area, area, vl);
}

NPU_INLINE vfloat32m8_t shared_length(const float* lows, const float* highs, float low, float high,
                                      size_t vl) {
    const vfloat32m8_t start = __riscv_vfmax(__riscv_vle32_v_f32m8(lows, vl), low, vl);
    const vfloat32m8_t end = __riscv_vfmin(__riscv_vle32_v_f32m8(highs, vl), high, vl);
    return __riscv_vfmax(__riscv_vfsub(end, start, vl), 0.0f, vl);
}

// The candidates that box `i` of `better` overlaps too much.
NPU_INLINE vbool4_t covered(const struct search* s, const struct group* candidates, size_t vl,
                            const struct group* better, uint32_t i) {
    const vfloat32m8_t shared = __riscv_vfmul(
        shared_length(candidates->top, candidates->bottom, better->top[i], better->bottom[i], vl),
        shared_length(candidates->left, candidates->right, better->left[i], better->right[i], vl),
        vl);
    const vfloat32m8_t both =
        __riscv_vfadd(__riscv_vle32_v_f32m8(candidates->area, vl), better->area[i], vl);
    // The maximum makes 0 of the NaN that two empty boxes give.
    const vfloat32m8_t iou =
        __riscv_vfmax(__riscv_vfdiv(shared, __riscv_vfsub(both, shared, vl), vl), 0.0f, vl);
    return s->inclusive_iou ? __riscv_vmfge(iou, s->iou, vl) : __riscv_vmfgt(iou, s->iou, vl);
}

// Keeps those of the next `vl` candidates that no better box covers.
static inline void sift(struct search* s, const int32_t* indices, size_t vl) {
    int32_t* staged = staging_of(s)->indices;
    struct group candidates;
    load_group(&candidates, s, indices, vl);
    vbool4_t alive = __riscv_vmset_m_b4(vl);
    for (uint32_t at = 0; at < s->count && __riscv_vfirst(alive, vl) >= 0; at += kRankLanes) {
        const uint32_t count = least(kRankLanes, s->count - at);
        struct group earlier;
        npu_load(staged, s->kept, 4 * at, 4 * count);
        load_group(&earlier, s, staged, count);
        for (uint32_t i = 0; i < count; ++i) {
            alive = __riscv_vmandn(alive, covered(s, &candidates, vl, &earlier, i), vl);
        }
    }
    uint32_t added = 0;
    for (long best; s->count + added < s->limit && (best = __riscv_vfirst(alive, vl)) >= 0;) {
        staged[added++] = indices[best];
        alive = __riscv_vmandn(alive, __riscv_vmsof(alive, vl), vl);
        alive = __riscv_vmandn(alive, covered(s, &candidates, vl, &candidates, best), vl);
    }
    npu_wait(npu_store(s->kept, 4 * s->count, staged, 4 * added));
    s->count += added;
}

// Fills a row of `kept` with indices and then zeros, and gives the number of the indices. Each
// batch takes a scan, and each box that is kept a comparison with each group: budgets count those.
static inline int32_t search_row(struct search s, npu_memory scores, npu_memory kept) {
    const struct order order = order_of(NPU_TYPE_F32, false, false);
    const float not_a_number = NAN;
    // The key of a float is never 0.
    struct range range = {key_of(&not_a_number, order), INT32_MAX,
                          key_of(&s.score, order) - (s.inclusive_score ? 0 : 1)};
    s.kept = kept;
    s.count = 0;
    uint32_t wanted = least(8 * least(s.limit, kRankLanes), kRankLanes);
    for (; s.count < s.limit; wanted = kRankMostBest) {
        const uint32_t found = scan(scores, s.n, order, wanted, range, s.room);
        for (uint32_t at = 0; at < found && s.count < s.limit; at += kRankLanes) {
            sift(&s, (const int32_t*)s.room->indices + at, least(kRankLanes, found - at));
        }
        if (found < wanted) {
            break;
        }
        range.key = s.room->keys[found - 1];
        range.index = (int32_t)s.room->indices[found - 1];
    }
    clear(advanced(kept, 4 * s.count), 4 * (s.most - s.count));
    return (int32_t)s.count;
}

#endif  // NPU_KERNELS_SUPPRESSION_H
