// SPDX-License-Identifier: MIT
// Arithmetic on the sum of two floats, which has some 44 bits and is far quicker than double.
#pragma once

struct pair {
    float high;
    float low;  // at most half of the last place of `high`
};

// Exact, if |large| >= |small| or `large` is 0.
static inline struct pair pair_of(float large, float small) {
    const float sum = large + small;
    return (struct pair){sum, small - (sum - large)};
}

// It needs the same of the high parts.
static inline struct pair pair_add(struct pair large, struct pair small) {
    const struct pair sum = pair_of(large.high, small.high);
    return pair_of(sum.high, sum.low + (large.low + small.low));
}

static inline struct pair pair_multiply(struct pair a, struct pair b) {
    const float product = a.high * b.high;
    const float lost = __builtin_fmaf(a.high, b.high, -product);
    return pair_of(product, __builtin_fmaf(a.high, b.low, __builtin_fmaf(a.low, b.high, lost)));
}
