// SPDX-License-Identifier: MIT
// Numbers of about twice fp32's precision, from fp32 operations alone.
#pragma once

#include <cmath>

namespace npu::spec {

// The sum of the two, of which `low` is at most about an ulp of `high`.
struct FloatPair {
    float high;
    float low;
};

[[gnu::always_inline]] inline FloatPair exact_sum(float a, float b) {
    const float sum = a + b;
    const float of_b = sum - a;
    return {sum, (a - (sum - of_b)) + (b - of_b)};
}

[[gnu::always_inline]] inline FloatPair operator+(FloatPair a, FloatPair b) {
    const FloatPair sum = exact_sum(a.high, b.high);
    return exact_sum(sum.high, sum.low + (a.low + b.low));
}

[[gnu::always_inline]] inline FloatPair operator*(FloatPair a, FloatPair b) {
    const float product = a.high * b.high;
    const float lost = std::fma(a.high, b.high, -product);
    return {product, std::fma(a.high, b.low, std::fma(a.low, b.high, lost))};
}

[[gnu::always_inline]] inline FloatPair quotient(float a, FloatPair b) {
    const float rough = a / b.high;
    return {rough, std::fma(-rough, b.low, std::fma(-rough, b.high, a)) / b.high};
}

}  // namespace npu::spec
