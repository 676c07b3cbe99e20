// SPDX-License-Identifier: MIT
// The places of a mask's true elements, in order and followed by zeros.
#include <riscv_vector.h>

#include "operands.h"

enum { kWindow = 4096 };

NPU_KERNEL(find_true,
           (NPU_MEMORY(const bool) mask, NPU_MEMORY(int32_t) places, int32_t* count,
            uint8_t* window, uint32_t* found, uint32_t n),
           "mask[n...] -> places[n], count[]; scratch window[4096], found[4096]; "
           "budget 256 * (n + 1)") {
    uint32_t total = 0;
    for (uint32_t start = 0; start < n; start += kWindow) {
        const uint32_t size = n - start < kWindow ? n - start : kWindow;
        npu_wait(npu_load(window, mask, start, size));
        uint32_t held = 0;
        for (size_t i = 0, vl; i < size; i += vl) {
            vl = __riscv_vsetvl_e32m8(size - i);
            const vbool4_t is_true = __riscv_vmsne(__riscv_vle8_v_u8m2(window + i, vl), 0, vl);
            const vuint32m8_t numbers = __riscv_vadd(__riscv_vid_v_u32m8(vl), start + i, vl);
            const uint32_t more = __riscv_vcpop(is_true, vl);
            __riscv_vse32(found + held, __riscv_vcompress(numbers, is_true, vl), more);
            held += more;
        }
        npu_wait(npu_store(places, 4 * total, found, 4 * held));
        total += held;
    }
    clear(advanced(places, 4 * total), 4 * (n - total));
    *count = (int32_t)total;
}
