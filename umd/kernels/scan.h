// SPDX-License-Identifier: MIT
// Finds the best elements of a row of any length, which passes through scratch a window at a time.
#ifndef NPU_KERNELS_SCAN_H
#define NPU_KERNELS_SCAN_H

#include "ranking.h"

// A kernel declares it as `scratch room[8192]`. No scan needs `spare` while it has a window.
struct room {
    uint32_t keys[kRankCapacity];
    uint32_t indices[kRankCapacity];
    union {
        uint32_t spare[2][kRankCapacity];
        uint8_t window[8 * kRankCapacity];
    };
};
_Static_assert(sizeof(struct room) == 4 * 8192, "the kernels' declarations say so");

NPU_INLINE struct list list_in(struct room* room) {
    return (struct list){room->keys, room->indices};
}

NPU_INLINE struct list spare_in(struct room* room) {
    return (struct list){room->spare[0], room->spare[1]};
}

// The elements that a scan considers: those that rank after one, as far as the key `worst`.
struct range {
    uint32_t key;
    int32_t index;
    uint32_t worst;
};

// Lists the `k` best of the `n` elements of `x` in `room`, in order, and gives how many it found.
// k is positive, and at most kRankMostBest unless n is at most kRankCapacity.
//
// Whenever the list is full it is cut to k, and from then on only what beats its last gets in.
static inline uint32_t scan(npu_memory x, uint32_t n, struct order order, uint32_t k,
                            struct range range, struct room* room) {
    const struct list list = list_in(room);
    const uint32_t capacity = least(2 * k + 2 * kRankLanes, kRankCapacity);
    const uint32_t window = sizeof room->window / order.size;
    uint32_t held = 0;
    for (uint32_t start = 0; start < n; start += window) {
        const uint32_t count = least(window, n - start);
        npu_wait(npu_load(room->window, x, start * order.size, count * order.size));
        for (size_t i = 0, vl; i < count; i += vl) {
            vl = __riscv_vsetvl_e32m8(count - i);
            if (held + vl > capacity) {
                const uint32_t last = keep_least(list, held, k);
                range.worst = last == 0 ? 0 : last - 1;
                held = k;
            }
            const vuint32m8_t keys = load_keys(room->window, i, order, vl);
            const vbool4_t is_good = __riscv_vmsleu(keys, range.worst, vl);
            if (__riscv_vfirst(is_good, vl) < 0) {
                continue;
            }
            const vuint32m8_t indices = counting_from(start + i, vl);
            const vbool4_t is_later =
                __riscv_vmsgt(__riscv_vreinterpret_i32m8(indices), range.index, vl);
            const vbool4_t is_after =
                __riscv_vmor(__riscv_vmsgtu(keys, range.key, vl),
                             __riscv_vmand(__riscv_vmseq(keys, range.key, vl), is_later, vl), vl);
            held = append(list, held, keys, indices, __riscv_vmand(is_good, is_after, vl), vl);
        }
    }
    if (held != 0) {
        sort_least(list, held, least(k, held), spare_in(room));
    }
    return least(k, held);
}

#endif  // NPU_KERNELS_SCAN_H
