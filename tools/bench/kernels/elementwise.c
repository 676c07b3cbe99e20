// SPDX-License-Identifier: MIT
// What ./dev bench kernels builds both for the kernel cores and for the host.
#include <npu/kernel.h>

#define SHAPES "x[n] -> y[n]; cut n"

NPU_KERNEL(leaky_relu, (const float* restrict x, float* restrict y, int n), SHAPES) {
    for (int i = 0; i < n; ++i) {
        y[i] = x[i] < 0 ? 0.1f * x[i] : x[i];
    }
}

// With tanh as a ratio of polynomials, so that neither side calls its library.
NPU_KERNEL(gelu, (const float* restrict x, float* restrict y, int n), SHAPES) {
    for (int i = 0; i < n; ++i) {
        const float inner = 0.7978846f * (x[i] + 0.044715f * x[i] * x[i] * x[i]);
        const float t = __builtin_fminf(__builtin_fmaxf(inner, -3), 3);
        y[i] = 0.5f * x[i] * (1 + t * (27 + t * t) / (27 + 9 * t * t));
    }
}

NPU_KERNEL(scalar_leaky_relu, (const float* restrict x, float* restrict y, int n), SHAPES) {
#pragma clang loop vectorize(disable)
    for (int i = 0; i < n; ++i) {
        y[i] = __builtin_fmaxf(x[i], 0.1f * x[i]);
    }
}

NPU_KERNEL(scalar_hash, (const float* restrict x, float* restrict y, int n), SHAPES) {
#pragma clang loop vectorize(disable)
    for (int i = 0; i < n; ++i) {
        uint32_t bits = (int32_t)(x[i] * 1000);
        bits = (bits ^ bits >> 16) * 0x45d9f3b;
        bits = (bits ^ bits >> 13) * 0x2c1b3c6d;
        y[i] = (float)(int32_t)((bits ^ bits >> 16) & 0xffff);
    }
}
