// SPDX-License-Identifier: MIT
#include <npu/kernel.h>

enum { ROWS = 32 };

static int rows_from(int first, int m) {
    return first >= m ? 0 : m - first < ROWS ? m - first : ROWS;
}

// y = max(x w, 0). While the MAC array works on one half of the scratch, DMA works on the other.
NPU_KERNEL(layer,
           (NPU_MEMORY(const float) x, const float* w, NPU_MEMORY(float) y, float* in, float* out,
            int m, int k, int n),
           "x[m, k], w[k, n] -> y[m, n]; scratch in[2, 32, k], out[2, 32, n]") {
    npu_load(in, x, 0, 4 * rows_from(0, m) * k);
    for (int first = 0, half = 0; first < m; first += ROWS, half ^= 1) {
        const int rows = rows_from(first, m), next = first + ROWS;
        float* results = &out[half * ROWS * n];
        npu_ticket product = npu_matmul(results, &in[half * ROWS * k], w, rows, k, n, false);
        npu_load(&in[!half * ROWS * k], x, 4 * next * k, 4 * rows_from(next, m) * k);
        npu_wait(product);
        for (int i = 0; i < rows * n; ++i) {
            results[i] = results[i] > 0 ? results[i] : 0;
        }
        npu_store(y, 4 * first * n, results, 4 * rows * n);
    }
}
