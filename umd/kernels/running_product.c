// SPDX-License-Identifier: MIT
// The products so far along each row, which may have any length.
#include <math.h>
#include <npu/kernel.h>

enum { kWindow = 4096 };

// The factors are taken in order, so a product overflows only where the true one does. What each
// rounding loses is carried along in `rest`.
NPU_KERNEL(
    running_product,
    (NPU_MEMORY(const float) x, NPU_MEMORY(float) y, float* window, uint32_t rows, uint32_t n),
    "x[rows, n] -> y[rows, n]; scratch window[4096]; cut rows; budget 1024 * rows * (n + 1)") {
    float product = 1;
    float rest = 0;
    uint32_t column = 0;
    for (uint32_t start = 0; start < rows * n; start += kWindow) {
        const uint32_t size = rows * n - start < kWindow ? rows * n - start : kWindow;
        npu_wait(npu_load(window, x, 4 * start, 4 * size));
        for (uint32_t i = 0; i < size; ++i) {
            const float next = product * window[i];
            rest = fmaf(rest, window[i], fmaf(product, window[i], -next));
            product = next;
            window[i] = fabsf(rest) < fabsf(product) ? product + rest : product;
            if (++column == n) {
                column = 0;
                product = 1;
                rest = 0;
            }
        }
        npu_wait(npu_store(y, 4 * start, window, 4 * size));
    }
}
