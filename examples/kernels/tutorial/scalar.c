// SPDX-License-Identifier: MIT
#include <npu/kernel.h>

// y = max(x w, 0), one multiply-add at a time.
NPU_KERNEL(layer, (const float* x, const float* w, float* y, int m, int k, int n),
           "x[m, k], w[k, n] -> y[m, n]; cut m") {
    for (int row = 0; row < m; ++row) {
        for (int column = 0; column < n; ++column) {
            float sum = 0;
            for (int i = 0; i < k; ++i) {
                sum += x[row * k + i] * w[i * n + column];
            }
            y[row * n + column] = sum > 0 ? sum : 0;
        }
    }
}
