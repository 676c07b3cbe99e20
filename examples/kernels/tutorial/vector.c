// SPDX-License-Identifier: MIT
#include <npu/kernel.h>
#include <riscv_vector.h>

// y = max(x w, 0), for up to 256 columns at a time.
NPU_KERNEL(layer, (const float* x, const float* w, float* y, int m, int k, int n),
           "x[m, k], w[k, n] -> y[m, n]; cut m") {
    for (int row = 0; row < m; ++row) {
        for (int column = 0, count; column < n; column += count) {
            count = __riscv_vsetvl_e32m8(n - column);
            vfloat32m8_t sums = __riscv_vfmv_v_f_f32m8(0, count);
            for (int i = 0; i < k; ++i) {
                vfloat32m8_t weights = __riscv_vle32_v_f32m8(&w[i * n + column], count);
                sums = __riscv_vfmacc(sums, x[row * k + i], weights, count);
            }
            __riscv_vse32(&y[row * n + column], __riscv_vfmax(sums, 0.0f, count), count);
        }
    }
}
