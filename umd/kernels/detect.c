// SPDX-License-Identifier: MIT
// The steps of detection post-processing that need boxes, of which they decode only those that they
// look at. A kernel's operands keep their types when a graph is computed in half precision, so
// boxes and class numbers stay exact.
#include "float_pairs.h"
#include "suppression.h"

// A code is (y, x, height, width) relative to its anchor, once it is divided by the scales.
struct coded {
    npu_memory codes;
    npu_memory anchors;
    uint32_t n;
    float scales[4];
};

// LiteRT decodes in double. Pairs give the same float unless the number is all but halfway between
// two, and then this gives NaN.
NPU_INLINE float centre_if_sure(float code, float scale, float size, float origin) {
    const struct pair shift = times(quotient(code, scale), single(size));
    const struct pair sum = plus(shift, single(origin));
    const float doubt = 0x1p-44f * (fabsf(shift.high) + fabsf(origin));
    const float above = sum.high + (sum.low + doubt);
    return above == sum.high + (sum.low - doubt) ? above : NAN;
}

// Along one axis, whose first entries the pointers are at.
static void decode_axis(const float* restrict codes, const float* restrict anchors,
                        float* restrict boxes, size_t n, float per_shift, float per_size) {
    float centres[kRankLanes];
    for (size_t i = 0; i < n; ++i) {
        centres[i] = centre_if_sure(codes[4 * i], per_shift, anchors[4 * i + 2], anchors[4 * i]);
    }
    const vfloat32m8_t all = __riscv_vle32_v_f32m8(centres, n);
    vbool4_t unsure = __riscv_vmfne(all, all, n);
    for (long i; (i = __riscv_vfirst(unsure, n)) >= 0;) {
        centres[i] =
            (float)((double)codes[4 * i] / per_shift * anchors[4 * i + 2] + anchors[4 * i]);
        unsure = __riscv_vmandn(unsure, __riscv_vmsof(unsure, n), n);
    }
    for (size_t i = 0; i < n; ++i) {
        const float half =
            scaled_exp(quotient(codes[4 * i + 2], per_size), 0.5f * anchors[4 * i + 2]);
        boxes[4 * i] = centres[i] - half;
        boxes[4 * i + 2] = centres[i] + half;
    }
}

// Gives at most kRankLanes boxes. `spare` has room for twice that many.
static void decode(float* boxes, const struct coded* from, const int32_t* indices, uint32_t count,
                   float* spare) {
    float* codes = spare;
    float* anchors = spare + 4 * kRankLanes;
    npu_gather_rows(codes, from->codes, from->n, sizeof(struct box), indices, count);
    npu_wait(npu_gather_rows(anchors, from->anchors, from->n, sizeof(struct box), indices, count));
    for (int axis = 0; axis < 2; ++axis) {
        decode_axis(codes + axis, anchors + axis, boxes + axis, count, from->scales[axis],
                    from->scales[axis + 2]);
    }
}

static void fetch_decoded(const struct search* s, const int32_t* indices, uint32_t count) {
    decode((float*)staging_of(s)->boxes, s->source, indices, count, (float*)staging_of(s)->spare);
}

NPU_KERNEL(suppress_detections,
           (NPU_MEMORY(const float) codes, NPU_MEMORY(const float) anchors,
            NPU_MEMORY(const float) scores, NPU_MEMORY(int32_t) kept, int32_t* counts,
            uint32_t* room, uint32_t rows, uint32_t n, uint32_t most, float iou, float score,
            float per_y, float per_x, float per_height, float per_width),
           "codes[1, n, 4], anchors[n, 4], scores[rows, n] -> kept[rows, most], counts[rows]; "
           "scratch room[8192]; cut rows; "
           "budget rows * (n / 256 + 2) * (256 * n + 16384 * (most + 256))") {
    const struct coded coded = {codes, anchors, n, {per_y, per_x, per_height, per_width}};
    const struct search search = {
        .fetch = fetch_decoded,
        .source = &coded,
        .room = (struct room*)room,
        .n = n,
        .most = most,
        .limit = most,
        .iou = iou,
        .score = score,
        .inclusive_score = true,
        .ordered_corners = true,
    };
    for (uint32_t row = 0; row < rows; ++row) {
        counts[row] =
            search_row(search, advanced(scores, 4 * row * n), advanced(kept, 4 * row * most));
    }
}

// Rows that are not used hold zeros. Even they have an anchor's index.
NPU_KERNEL(list_detections,
           (NPU_MEMORY(const float) codes, NPU_MEMORY(const float) anchors, const bool* used,
            const int32_t* indices, const int32_t* labels, const float* values, float* boxes,
            float* classes, float* scores, float* spare, uint32_t n, uint32_t rows, float per_y,
            float per_x, float per_height, float per_width),
           "codes[1, n, 4], anchors[n, 4], used[rows], indices[rows], labels[rows], values[rows] "
           "-> boxes[1, rows, 4], classes[1, rows], scores[1, rows]; scratch spare[2, 256, 4]; "
           "cut rows by 256; budget 16384 * (rows + 256)") {
    const struct coded coded = {codes, anchors, n, {per_y, per_x, per_height, per_width}};
    for (uint32_t row = 0; row < rows; row += kRankLanes) {
        decode(boxes + 4 * row, &coded, indices + row, least(kRankLanes, rows - row), spare);
    }
    for (uint32_t row = 0; row < rows; ++row) {
        classes[row] = used[row] ? (float)labels[row] : 0;
        scores[row] = used[row] ? values[row] : 0;
        if (!used[row]) {
            ((struct box*)boxes)[row] = (struct box){0};
        }
    }
}
