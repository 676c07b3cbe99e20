// SPDX-License-Identifier: MIT
// Arithmetic on complex numbers, each of which is a real part and then an imaginary one.
#include <math.h>

#include "strided.h"

// Each row of x, times w or its conjugate.
NPU_KERNEL(complex_product,
           (const float* x, const float* w, float* y, int rows, int n, bool conjugate),
           "x[rows..., n, 2], w[n, 2] -> y[rows..., n, 2]; cut rows, n by 64;"
           "budget 256 * (rows + 1) * (n + 16)") {
    for (int i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m4(n - i);
        const ptrdiff_t step = 2 * sizeof *x;
        const vfloat32m4_t c = __riscv_vlse32_v_f32m4(w + 2 * i, step, vl);
        const vfloat32m4_t s =
            __riscv_vfmul(__riscv_vlse32_v_f32m4(w + 2 * i + 1, step, vl), conjugate ? -1 : 1, vl);
        for (int row = 0; row < rows; ++row) {
            const int at = 2 * (row * n + i);
            const vfloat32m4_t re = __riscv_vlse32_v_f32m4(x + at, step, vl);
            const vfloat32m4_t im = __riscv_vlse32_v_f32m4(x + at + 1, step, vl);
            __riscv_vsse32(y + at, step, __riscv_vfnmsac(__riscv_vfmul(re, c, vl), s, im, vl), vl);
            __riscv_vsse32(y + at + 1, step, __riscv_vfmacc(__riscv_vfmul(im, c, vl), s, re, vl),
                           vl);
        }
    }
}

// As hypotf: the squares neither overflow nor vanish, and an infinite part beats a NaN.
NPU_KERNEL(magnitude, (const float* restrict x, float* restrict y, int n),
           "x[n..., 2] -> y[n...]; cut n by 64; budget 256 * (n + 64)") {
    for (int i = 0; i < n; ++i) {
        const float greater = fmaxf(fabsf(x[2 * i]), fabsf(x[2 * i + 1]));
        const float scale = greater > 0x1p50f ? 0x1p-90f : greater < 0x1p-50f ? 0x1p90f : 1;
        const float re = x[2 * i] * scale;
        const float im = x[2 * i + 1] * scale;
        y[i] = greater == INFINITY ? greater : sqrtf(re * re + im * im) / scale;
    }
}
