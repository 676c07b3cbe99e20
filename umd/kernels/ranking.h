// SPDX-License-Identifier: MIT
// Selects and sorts keys that a core can reach. Equal keys always keep their order.
//
// All of it goes by one bit of the keys at a time. That takes up to 32 passes, but each is a few
// vector instructions for 256 keys, and no order of the keys is worse than another.
#ifndef NPU_KERNELS_RANKING_H
#define NPU_KERNELS_RANKING_H

#include "keys.h"
#include "ranking_limits.h"

_Static_assert(kRankLanes * 32 == 8 * NPU_KERNEL_VLEN, "a group of registers holds that many keys");

// Up to this many, picking the least key again and again is quicker than the passes.
enum { kMostPicked = 96 };

// Keys, and where the element of each is.
struct list {
    uint32_t* keys;
    uint32_t* indices;
};

NPU_INLINE uint32_t least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

NPU_INLINE vuint32m8_t counting_from(uint32_t first, size_t vl) {
    return __riscv_vadd(__riscv_vid_v_u32m8(vl), first, vl);
}

// Writes the chosen lanes from `at` on, and gives the place after them.
NPU_INLINE uint32_t append(struct list to, uint32_t at, vuint32m8_t keys, vuint32m8_t indices,
                           vbool4_t chosen, size_t vl) {
    const uint32_t count = __riscv_vcpop(chosen, vl);
    __riscv_vse32(to.keys + at, __riscv_vcompress(keys, chosen, vl), count);
    __riscv_vse32(to.indices + at, __riscv_vcompress(indices, chosen, vl), count);
    return at + count;
}

static inline void copy_words(uint32_t* to, const uint32_t* from, uint32_t n) {
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        __riscv_vse32(to + i, __riscv_vle32_v_u32m8(from + i, vl), vl);
    }
}

// Lists `n` elements, of which the first has this index.
static inline void make_list(struct list to, const void* x, uint32_t n, struct order order,
                             uint32_t index) {
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        __riscv_vse32(to.keys + i, load_keys(x, i, order, vl), vl);
        __riscv_vse32(to.indices + i, counting_from(index + i, vl), vl);
    }
}

// The bits in which any key differs from `sample`. No other needs a pass.
static inline uint32_t varying_bits(const uint32_t* keys, uint32_t n, uint32_t sample) {
    vuint32m1_t bits = __riscv_vmv_s_x_u32m1(0, 1);
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        bits =
            __riscv_vredor(__riscv_vxor(__riscv_vle32_v_u32m8(keys + i, vl), sample, vl), bits, vl);
    }
    return __riscv_vmv_x(bits);
}

// How many keys are below the bound, once they are masked.
NPU_INLINE uint32_t count_below(const uint32_t* keys, uint32_t n, uint32_t mask, uint32_t bound) {
    uint32_t count = 0;
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        const vuint32m8_t masked = __riscv_vand(__riscv_vle32_v_u32m8(keys + i, vl), mask, vl);
        count += __riscv_vcpop(__riscv_vmsltu(masked, bound, vl), vl);
    }
    return count;
}

// Moves the entries whose keys have the bit to `ones`, and gives the number that are left.
static inline uint32_t split(struct list list, uint32_t n, uint32_t bit, struct list ones) {
    uint32_t left = 0;
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        const vuint32m8_t keys = __riscv_vle32_v_u32m8(list.keys + i, vl);
        const vbool4_t has_bit = __riscv_vmsne(__riscv_vand(keys, bit, vl), 0, vl);
        const vuint32m8_t indices = __riscv_vle32_v_u32m8(list.indices + i, vl);
        append(ones, i - left, keys, indices, has_bit, vl);
        left = append(list, left, keys, indices, __riscv_vmnot(has_bit, vl), vl);
    }
    return left;
}

// Drops all but the `k` least of `n` keys, and gives the greatest of those. 0 < k <= n.
static inline uint32_t keep_least(struct list list, uint32_t n, uint32_t k) {
    const uint32_t varying = varying_bits(list.keys, n, list.keys[0]);
    uint32_t last = list.keys[0] & ~varying;
    for (uint32_t bit = 0x80000000; bit != 0; bit >>= 1) {
        if ((varying & bit) != 0 && count_below(list.keys, n, UINT32_MAX, last | bit) < k) {
            last |= bit;
        }
    }
    uint32_t ties = k - count_below(list.keys, n, UINT32_MAX, last);
    for (size_t i = 0, kept = 0, vl; kept < k; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        const vuint32m8_t keys = __riscv_vle32_v_u32m8(list.keys + i, vl);
        vbool4_t tied = __riscv_vmseq(keys, last, vl);
        tied = __riscv_vmand(tied, __riscv_vmsltu(__riscv_viota_m_u32m8(tied, vl), ties, vl), vl);
        ties -= __riscv_vcpop(tied, vl);
        kept = append(list, kept, keys, __riscv_vle32_v_u32m8(list.indices + i, vl),
                      __riscv_vmor(__riscv_vmsltu(keys, last, vl), tied, vl), vl);
    }
    return last;
}

// sort_least() for keys that fit in the registers.
static inline void pick_least(struct list list, size_t n, uint32_t k, struct list spare) {
    const vuint32m8_t keys = __riscv_vle32_v_u32m8(list.keys, n);
    const vuint32m1_t greatest = __riscv_vmv_s_x_u32m1(UINT32_MAX, 1);
    __riscv_vse32(spare.indices, __riscv_vle32_v_u32m8(list.indices, n), n);
    vbool4_t left = __riscv_vmset_m_b4(n);
    for (uint32_t i = 0; i < k; ++i) {
        const uint32_t key = __riscv_vmv_x(__riscv_vredminu(left, keys, greatest, n));
        const vbool4_t equal = __riscv_vmand(left, __riscv_vmseq(keys, key, n), n);
        list.keys[i] = key;
        list.indices[i] = spare.indices[__riscv_vfirst(equal, n)];
        left = __riscv_vmandn(left, __riscv_vmsof(equal, n), n);
    }
}

// Leaves the `k` least of `n` keys at the list's start, in order. 0 < k <= n, and `spare` has room
// for n.
static inline void sort_least(struct list list, uint32_t n, uint32_t k, struct list spare) {
    if (k < n && (n > kRankLanes || k > kMostPicked)) {
        keep_least(list, n, k);
        n = k;
    }
    if (k <= kMostPicked) {
        pick_least(list, n, k, spare);
        return;
    }
    for (uint32_t bits = varying_bits(list.keys, k, list.keys[0]); bits != 0; bits &= bits - 1) {
        const uint32_t zeros = split(list, k, bits & -bits, spare);
        copy_words(list.keys + zeros, spare.keys, k - zeros);
        copy_words(list.indices + zeros, spare.indices, k - zeros);
    }
}

#endif  // NPU_KERNELS_RANKING_H
