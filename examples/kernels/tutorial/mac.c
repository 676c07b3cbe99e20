// SPDX-License-Identifier: MIT
#include <npu/kernel.h>

enum { ROWS = 32 };

// y = max(x w, 0), a block of rows at a time. The MAC array multiplies, and the core clamps.
NPU_KERNEL(layer,
           (NPU_MEMORY(const float) x, const float* w, NPU_MEMORY(float) y, float* in, float* out,
            int m, int k, int n),
           "x[m, k], w[k, n] -> y[m, n]; scratch in[32, k], out[32, n]") {
    for (int first = 0; first < m; first += ROWS) {
        const int rows = m - first < ROWS ? m - first : ROWS;
        npu_load(in, x, 4 * first * k, 4 * rows * k);
        npu_wait(npu_matmul(out, in, w, rows, k, n, false));
        for (int i = 0; i < rows * n; ++i) {
            out[i] = out[i] > 0 ? out[i] : 0;
        }
        npu_store(y, 4 * first * n, out, 4 * rows * n);
    }
}
