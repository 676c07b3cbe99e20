// SPDX-License-Identifier: MIT
// Elements of any type as unsigned keys, of which the least belongs to the best element.
#ifndef NPU_KERNELS_KEYS_H
#define NPU_KERNELS_KEYS_H

#include <npu/kernel.h>
#include <riscv_vector.h>

struct order {
    uint32_t size;      // of an element
    uint32_t offset;    // of the word that counts, in an element that has two
    uint32_t sign;      // its bit, or 0
    uint32_t infinity;  // its bits, or 0 for an integer
    uint32_t flip;      // all ones if the largest is the best
};

// A key has 32 bits, so `high` says which half of an int64 it stands for.
static inline struct order order_of(int type, bool smallest, bool high) {
    const uint32_t flip = smallest ? 0 : UINT32_MAX;
    switch (type) {
    case NPU_TYPE_I8: return (struct order){1, 0, 0x80, 0, flip};
    case NPU_TYPE_U16: return (struct order){2, 0, 0, 0, flip};
    case NPU_TYPE_I16: return (struct order){2, 0, 0x8000, 0, flip};
    case NPU_TYPE_F16: return (struct order){2, 0, 0x8000, 0x7c00, flip};
    case NPU_TYPE_BF16: return (struct order){2, 0, 0x8000, 0x7f80, flip};
    case NPU_TYPE_U32: return (struct order){4, 0, 0, 0, flip};
    case NPU_TYPE_I32: return (struct order){4, 0, 0x80000000, 0, flip};
    case NPU_TYPE_F32: return (struct order){4, 0, 0x80000000, 0x7f800000, flip};
    case NPU_TYPE_I64: return (struct order){8, high ? 4 : 0, high ? 0x80000000 : 0, 0, flip};
    default: return (struct order){1, 0, 0, 0, flip};
    }
}

NPU_INLINE vuint32m8_t load_bits(const void* x, struct order order, size_t vl) {
    switch (order.size) {
    case 1: return __riscv_vzext_vf4(__riscv_vle8_v_u8m2(x, vl), vl);
    case 2: return __riscv_vzext_vf2(__riscv_vle16_v_u16m4(x, vl), vl);
    case 4: return __riscv_vle32_v_u32m8(x, vl);
    default: return __riscv_vlse32_v_u32m8((const uint32_t*)x + order.offset / 4, 8, vl);
    }
}

// Those of `vl` elements from `first` on. The two zeros have one key. So have all NaNs, which are
// greater than any number.
NPU_INLINE vuint32m8_t load_keys(const void* x, uint32_t first, struct order order, size_t vl) {
    const vuint32m8_t bits = load_bits((const uint8_t*)x + first * order.size, order, vl);
    if (order.infinity == 0) {
        return __riscv_vxor(bits, order.sign ^ order.flip, vl);
    }
    const vuint32m8_t magnitude = __riscv_vand(bits, order.sign - 1, vl);
    const vbool4_t is_negative_number = __riscv_vmandn(
        __riscv_vmsgeu(bits, order.sign, vl), __riscv_vmsgtu(magnitude, order.infinity, vl), vl);
    vuint32m8_t value = __riscv_vminu(magnitude, order.infinity + 1, vl);
    value = __riscv_vrsub_mu(is_negative_number, value, value, 0, vl);
    return __riscv_vxor(__riscv_vadd(value, order.sign, vl), order.flip, vl);
}

NPU_INLINE uint32_t key_of(const void* x, struct order order) {
    return __riscv_vmv_x(load_keys(x, 0, order, 1));
}

#endif  // NPU_KERNELS_KEYS_H
