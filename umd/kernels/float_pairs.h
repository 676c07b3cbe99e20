// SPDX-License-Identifier: MIT
// Numbers of about 46 bits, as the sum of two floats. Unlike double, loops over them are
// vectorised.
#ifndef NPU_KERNELS_FLOAT_PAIRS_H
#define NPU_KERNELS_FLOAT_PAIRS_H

#include <math.h>
#include <npu/kernel.h>

// These functions recover each rounding's error, so none may be fused away.
#pragma STDC FP_CONTRACT OFF

struct pair {
    float high;
    float low;
};

#define PAIR(constant) ((struct pair){(float)(constant), (float)((constant) - (float)(constant))})

NPU_INLINE struct pair single(float x) {
    return (struct pair){x, 0};
}

NPU_INLINE struct pair plus(struct pair a, struct pair b) {
    const float sum = a.high + b.high;
    const float of_b = sum - a.high;
    return (struct pair){sum, ((a.high - (sum - of_b)) + (b.high - of_b)) + (a.low + b.low)};
}

NPU_INLINE struct pair times(struct pair a, struct pair b) {
    const float product = a.high * b.high;
    const float error = fmaf(a.high, b.high, -product);
    return (struct pair){product, fmaf(a.high, b.low, fmaf(a.low, b.high, error))};
}

NPU_INLINE struct pair quotient(float a, float b) {
    const float high = a / b;
    return (struct pair){high, fmaf(-high, b, a) / b};
}

// For an exponent of a normal float.
NPU_INLINE float power_of_two(int32_t exponent) {
    const int32_t bits = (exponent + 127) << 23;
    float result;
    __builtin_memcpy(&result, &bits, sizeof result);
    return result;
}

// exp(x) * factor, rounded once.
NPU_INLINE float scaled_exp(struct pair x, float factor) {
    const float most = 170;
    const struct pair bounded = {fminf(fmaxf(x.high, -most), most),
                                 fabsf(x.high) > most ? 0 : x.low};
    const float rounder = 0x1.8p23f;
    const float octaves = fmaf(bounded.high, 1.44269504f, rounder) - rounder;
    struct pair r = plus(bounded, times(single(-octaves), PAIR(0.6931471805599453)));
    r = plus(single(r.high), single(r.low));

    // Taylor's series, whose terms from the seventh power on are too small to need a pair.
    float tail = 1.0f / 39916800;
    tail = fmaf(tail, r.high, 1.0f / 3628800);
    tail = fmaf(tail, r.high, 1.0f / 362880);
    tail = fmaf(tail, r.high, 1.0f / 40320);
    tail = fmaf(tail, r.high, 1.0f / 5040);
    struct pair sum = plus(PAIR(1.0 / 720), single(tail * r.high));
    sum = plus(PAIR(1.0 / 120), times(sum, r));
    sum = plus(PAIR(1.0 / 24), times(sum, r));
    sum = plus(PAIR(1.0 / 6), times(sum, r));
    sum = plus(single(0.5f), times(sum, r));
    sum = plus(single(1), times(sum, r));
    sum = plus(single(1), times(sum, r));

    const struct pair scaled = times(sum, single(factor));
    const int32_t half = (int32_t)octaves >> 1;
    const float rounded = isinf(scaled.high) ? scaled.high : scaled.high + scaled.low;
    return rounded * power_of_two(half) * power_of_two((int32_t)octaves - half);
}

#endif  // NPU_KERNELS_FLOAT_PAIRS_H
