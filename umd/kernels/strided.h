// SPDX-License-Identifier: MIT
// Vectors of floats that lie a number of elements apart.
#ifndef NPU_KERNELS_STRIDED_H
#define NPU_KERNELS_STRIDED_H

#include <npu/kernel.h>
#include <riscv_vector.h>

// A strided access takes a cycle for each element, and a dense one a sixteenth of that.
NPU_INLINE vfloat32m8_t load_every(const float* from, int step, size_t vl) {
    return step == 1 ? __riscv_vle32_v_f32m8(from, vl)
                     : __riscv_vlse32_v_f32m8(from, step * (ptrdiff_t)sizeof *from, vl);
}

NPU_INLINE void store_every(float* to, int step, vfloat32m8_t values, size_t vl) {
    if (step == 1) {
        __riscv_vse32_v_f32m8(to, values, vl);
    } else {
        __riscv_vsse32_v_f32m8(to, step * (ptrdiff_t)sizeof *to, values, vl);
    }
}

NPU_INLINE void fill_floats(float* to, float value, int count) {
    for (size_t vl; count > 0; count -= vl, to += vl) {
        vl = __riscv_vsetvl_e32m8(count);
        store_every(to, 1, __riscv_vfmv_v_f_f32m8(value, vl), vl);
    }
}

#endif  // NPU_KERNELS_STRIDED_H
