// SPDX-License-Identifier: MIT
// Non-maximum suppression of boxes that are given by their corners.
#include "suppression.h"

static void fetch_corners(const struct search* s, const int32_t* indices, uint32_t count) {
    const npu_memory* boxes = s->source;
    npu_wait(
        npu_gather_rows(staging_of(s)->boxes, *boxes, s->n, sizeof(struct box), indices, count));
}

// Each of a picture's `classes` is a row.
NPU_KERNEL(suppress,
           (NPU_MEMORY(const float) boxes, NPU_MEMORY(const float) scores, const float* iou,
            const float* score, const int32_t* limit, NPU_MEMORY(int32_t) kept, int32_t* counts,
            uint32_t* room, uint32_t rows, uint32_t rows_start, uint32_t classes, uint32_t n,
            uint32_t most, bool inclusive_iou, bool inclusive_score, bool ordered_corners),
           "boxes[pictures, n, 4], scores[rows..., n], iou[], score[], limit[] "
           "-> kept[rows..., most], counts[rows...]; scratch room[8192]; cut rows; "
           "budget rows * (n / 256 + 2) * (256 * n + 2048 * most + 65536)") {
    npu_memory picture;
    const struct search search = {
        .fetch = fetch_corners,
        .source = &picture,
        .room = (struct room*)room,
        .n = n,
        .most = most,
        .limit = *limit < 0 ? 0 : least(*limit, most),
        .iou = *iou,
        .score = *score,
        .inclusive_iou = inclusive_iou,
        .inclusive_score = inclusive_score,
        .ordered_corners = ordered_corners,
    };
    for (uint32_t row = 0; row < rows; ++row) {
        picture = advanced(boxes, (rows_start + row) / classes * n * sizeof(struct box));
        counts[row] =
            search_row(search, advanced(scores, 4 * row * n), advanced(kept, 4 * row * most));
    }
}
