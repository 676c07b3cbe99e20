// SPDX-License-Identifier: MIT
// With second.c, a file that has every section, and a function that the linker drops.
#include <npu/kernel.h>

NPU_KERNEL(leaky_relu, (const float* x, float* y, int n, float alpha),
           "x[n...] -> y[n...]; cut n; alpha = 0.1") {
    for (int i = 0; i < n; ++i) {
        y[i] = x[i] > 0 ? x[i] : alpha * x[i];
    }
}

int never_called(int n) {
    return n * n + 1;
}

NPU_KERNEL(first_rows, (NPU_MEMORY(const int8_t) x, int8_t y[], size_t k, int rows, bool clear),
           "x[m, k] -> y[min(m, rows), k]; rows = 4; clear = true") {
    npu_barrier();
    y[0] = clear ? 0 : (int8_t)(x.offset + k + rows);
}
