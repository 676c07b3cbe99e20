// SPDX-License-Identifier: MIT
// The transcendental functions. Each is a fixed sequence of fp32 and integer operations, because
// the C library's results differ between hosts. They select rather than branch, as lanes would.
// Each polynomial has the least greatest error on the range beside it.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "spec/float_pair.hpp"

namespace npu::spec::transcendental {

// (e^x - 1 - x) / x^2, for |x| <= ln(2) / 2
inline constexpr std::array kExp{0x1.fffffcp-2F, 0x1.555492p-3F, 0x1.5558bp-5F, 0x1.12398ap-7F,
                                 0x1.6a4d7p-10F};
// (ln(1 + x) - x) / x^2, for |x| <= 1 / 3
inline constexpr std::array kLog{-0x1p-1F,        0x1.555506p-2F,  -0x1.fffef4p-3F,
                                 0x1.99d05ep-3F,  -0x1.559d36p-3F, 0x1.1ed424p-3F,
                                 -0x1.f32078p-4F, 0x1.1e73ap-3F,   -0x1.07e5f4p-3F};
// (tanh(x) - x) / x^3 in x^2, for |x| <= 1
inline constexpr std::array kTanh{-0x1.55553cp-2F, 0x1.110be6p-3F, -0x1.b96288p-5F, 0x1.600bd8p-6F,
                                  -0x1.04676p-7F,  0x1.2db7f2p-9F, -0x1.7807f8p-12F};
// (erf(x) - x) / x in x^2, for |x| <= 1
inline constexpr std::array kErf{0x1.06eba8p-3F, -0x1.81273ep-2F,  0x1.ce2ce6p-4F, -0x1.b7f71ap-6F,
                                 0x1.53f224p-8F, -0x1.a3515ep-11F, 0x1.4771fcp-14F};
// ln(8 (1 - erf(x))) in x - 1, for x from 1 to 4
inline constexpr std::array kErfTail{0x1.d6b446p-3F,  -0x1.51c9bp+1F,  -0x1.afabbcp-1F,
                                     -0x1.547cdcp-5F, 0x1.4935cp-7F,   -0x1.07ced8p-9F,
                                     0x1.304928p-12F, -0x1.6efa0ap-16F};
// (sin(x) - x) / x^3 and (cos(x) - 1 + x^2 / 2) / x^4 in x^2, for |x| <= pi / 4
inline constexpr std::array kSin{-0x1.555556p-3F, 0x1.111174p-7F, -0x1.a0596cp-13F,
                                 0x1.7c3888p-19F};
inline constexpr std::array kCos{0x1.55554ap-5F, -0x1.6c0c1ap-10F, 0x1.99e0e4p-16F};
// (2 atanh(x) - 2 x - 2 x^3 / 3) / x^5 in x^2, for |x| <= 0.172
inline constexpr std::array kAtanh{0x1.999998p-2F, 0x1.2493b6p-2F, 0x1.c63d84p-3F, 0x1.908a7p-3F};

inline constexpr FloatPair kLn2{0x1.62e43p-1F, -0x1.05c61p-29F};
inline constexpr FloatPair kHalfPi{0x1.921fb6p+0F, -0x1.777a5cp-25F};
inline constexpr FloatPair kTwoThirds{0x1.555556p-1F, -0x1.555556p-26F};
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <std::size_t Terms>
[[gnu::always_inline]] inline float horner(const std::array<float, Terms>& c, float x) {
    float sum = c[Terms - 1];
#pragma GCC unroll 16
    for (std::size_t n = Terms - 1; n > 0; --n) {
        sum = std::fma(sum, x, c[n - 1]);
    }
    return sum;
}

// NaN passes.
[[gnu::always_inline]] inline float limit(float x, float low, float high) {
    const float raised = low > x ? low : x;
    return high < raised ? high : raised;
}

// The multiple of ln(2) that is nearest to x, which is at most 2^20.
struct Doublings {
    [[gnu::always_inline]] explicit Doublings(float x) {
        constexpr float kMagic = 0x1.8p23F;  // a sum with it has the integer in its low bits
        const float biased = std::fma(x, std::numbers::log2e_v<float>, kMagic);
        real = biased - kMagic;
        count = std::bit_cast<std::uint32_t>(biased) - std::bit_cast<std::uint32_t>(kMagic);
    }

    // 2^count, which is a normal number.
    [[gnu::always_inline]] float power() const { return std::bit_cast<float>((count + 127) << 23); }

    // x * 2^count, which need not be.
    [[gnu::always_inline]] float times(float x) const {
        const auto half = static_cast<std::uint32_t>(static_cast<std::int32_t>(count) >> 1);
        return x * std::bit_cast<float>((half + 127) << 23) *
               std::bit_cast<float>((count - half + 127) << 23);
    }

    float real;
    std::uint32_t count;  // wrapping
};

// e^x / 2^k.
[[gnu::always_inline]] inline float exp_beyond(float x, const Doublings& k) {
    const float r = std::fma(k.real, -kLn2.low, std::fma(k.real, -kLn2.high, x));
    return std::fma(std::fma(horner(kExp, r), r, 1.0F), r, 1.0F);
}

// Below this, e^x rounds to 0. It is not computed, since hosts are slow to underflow.
inline constexpr float kLeastExponent = -104;

[[gnu::always_inline]] inline float exp(float x) {
    const float inside = x < kLeastExponent ? 0 : 89 < x ? 89 : x;
    const Doublings k(inside);
    const float y = k.times(exp_beyond(inside, k));
    return x < kLeastExponent ? 0 : y;
}

// The same as 1 / (1 + exp(-x)), in which a tiny power is lost.
[[gnu::always_inline]] inline float logistic(float x) {
    const float inside = limit(-x, -30, 89);
    const Doublings k(inside);
    // k.power() would be infinite at the top of the range.
    const float half_power = std::bit_cast<float>((k.count + 126) << 23);
    return 1 / std::fma(2 * exp_beyond(inside, k), half_power, 1.0F);
}

[[gnu::always_inline]] inline float tanh(float x) {
    const float a = limit(std::fabs(x), 0, 10);
    const float near = std::fma(horner(kTanh, a * a) * (a * a), a, a);
    const Doublings k(2 * a);
    const float far = 1 - 2 / std::fma(exp_beyond(2 * a, k), k.power(), 1.0F);
    return std::copysign(a < 1 ? near : far, x);
}

[[gnu::always_inline]] inline float erf(float x) {
    const float a = limit(std::fabs(x), 0, 4);
    const float near = std::fma(horner(kErf, a * a), a, a);
    const float exponent = horner(kErfTail, a - 1);
    const Doublings k(exponent);
    const float far = std::fma(exp_beyond(exponent, k), k.power() / -8, 1.0F);
    return std::copysign(a < 1 ? near : far, x);
}

// A positive x as fraction * 2^exponent, with the fraction from `least` up to twice that.
struct Normalised {
    [[gnu::always_inline]] Normalised(float x, float least) {
        const bool tiny = x < std::numeric_limits<float>::min();
        const auto bits = std::bit_cast<std::uint32_t>(x * (tiny ? 0x1p23F : 1));
        const std::uint32_t above = (bits - std::bit_cast<std::uint32_t>(least)) & 0xff800000;
        fraction = std::bit_cast<float>(bits - above);
        exponent = static_cast<float>(static_cast<std::int32_t>(above) >> 23) - (tiny ? 23.0F : 0);
    }

    float fraction;
    float exponent;
};

[[gnu::always_inline]] inline float log(float x) {
    const Normalised parts(x, 2.0F / 3);
    const float f = parts.fraction - 1;
    const float y = std::fma(parts.exponent, kLn2.high, std::fma(horner(kLog, f) * f, f, f));
    const float not_positive = x == 0 ? -kInfinity : kNan;
    const float positive = x == kInfinity ? kInfinity : y;
    return x > 0 ? positive : not_positive;
}

// Of a positive finite number, to about 35 bits: ln(m) = 2 atanh((m - 1) / (m + 1)).
[[gnu::always_inline]] inline FloatPair precise_log(float x) {
    const Normalised parts(x, std::numbers::sqrt2_v<float> / 2);
    const FloatPair s = quotient(parts.fraction - 1, exact_sum(parts.fraction, 1));
    const FloatPair square = s * s;
    const FloatPair series = kTwoThirds + FloatPair{square.high * horner(kAtanh, square.high), 0};
    return kLn2 * FloatPair{parts.exponent, 0} +
           (FloatPair{2 * s.high, 2 * s.low} + s * square * series);
}

// Good to a quarter of an ulp before it is rounded, so a power that fp32 can hold is exact.
[[gnu::always_inline]] inline float positive_power(float base, float b) {
    const FloatPair y = precise_log(base) * FloatPair{limit(b, -0x1p40F, 0x1p40F), 0};
    const Doublings k(limit(y.high, kLeastExponent, 89));
    const FloatPair r = y + kLn2 * FloatPair{-k.real, 0};
    const FloatPair head = exact_sum(1, r.high);
    const float tail = std::fma(horner(kExp, r.high) * r.high, r.high, r.low * head.high);
    const float power = k.times(head.high + (head.low + tail));
    const float small = y.high < kLeastExponent ? 0 : power;
    return y.high > 89 ? kInfinity : small;
}

// Signs and special values are those of C's pow.
[[gnu::always_inline]] inline float pow(float a, float b) {
    const float base = std::fabs(a);
    const float at_an_end = (base == 0) == (b < 0) ? kInfinity : 0;
    const float inside = positive_power(base, b);
    const float magnitude = (base == 0) | (base == kInfinity) ? at_an_end : inside;
    const bool whole = std::floor(b) == b;
    const bool odd = whole & (std::floor(b / 2) != b / 2);
    const bool has_no_root = (a < 0) & (base != kInfinity) & !whole;
    const float power = odd ? std::copysign(magnitude, a) : magnitude;
    const float real = has_no_root | std::isunordered(a, b) ? kNan : power;
    return (a == 1) | (b == 0) ? 1 : real;
}

// A number of at least 1 / 2 in quarter turns, modulo 4, with 62 bits after the point. Of 2 / pi,
// only the 96 bits that matter at its exponent are multiplied.
[[gnu::always_inline]] inline std::uint64_t quarter_turns(float x) {
    constexpr std::array<std::uint32_t, 8> kTwoOverPi{
        0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
    const auto bits = std::bit_cast<std::uint32_t>(x);
    const std::uint32_t exponent = bits >> 23;
    const std::uint32_t first = exponent > 120 ? exponent - 120 : 0;
    std::array<std::uint32_t, 4> words{};
#pragma GCC unroll 20
    for (std::uint32_t i = 0; i < 20; ++i) {
        words[i % 4] |= first / 32 == i / 4 ? kTwoOverPi[i / 4 + i % 4] : 0;
    }
    const std::uint32_t mantissa = (bits & 0x7fffff) | 0x800000;
    const auto product = [&](std::size_t i) __attribute__((always_inline)) {
        const std::uint32_t word = words[i] << first % 32 | words[i + 1] >> 1 >> (31 - first % 32);
        return std::uint64_t{mantissa} * word;
    };
    return (product(0) << 32) + product(1) + (product(2) >> 32);
}

// The sine of x + quadrant * pi / 2, for an x that is not negative.
[[gnu::always_inline]] inline float shifted_sine(float x, std::uint32_t quadrant) {
    const std::uint64_t turns = quarter_turns(x) + (std::uint64_t{1} << 61);
    const auto high = static_cast<std::uint32_t>(turns >> 32);
    const auto low = static_cast<std::uint32_t>(turns);
    const auto real = [](std::uint32_t piece) __attribute__((always_inline)) {
        return static_cast<float>(static_cast<std::int32_t>(piece));
    };
    const FloatPair top = exact_sum(real(high >> 8 & 0x3fffff) * 0x1p-22F - 0.5F,
                                    real((high & 0xff) << 12 | low >> 20) * 0x1p-42F);
    const FloatPair reduced = (top + FloatPair{real(low & 0xfffff) * 0x1p-62F, 0}) * kHalfPi;

    const bool near = x < 0.785F;
    const float r = near ? x : reduced.high;
    const float rest = near ? 0 : reduced.low;
    quadrant += near ? 0 : high >> 30;
    const float square = r * r;
    const float head = std::fma(-0.5F * r, r, 1.0F);
    const float lost = std::fma(-0.5F * r, r, 1 - head);
    const float cosine =
        head + std::fma(horner(kCos, square) * square, square, std::fma(-r, rest, lost));
    const float sine = r + std::fma(horner(kSin, square), square * r, rest * head);
    const float y = (quadrant & 1) != 0 ? cosine : sine;
    const float turned = (quadrant & 2) != 0 ? -y : y;
    return x < kInfinity ? turned : kNan;
}

[[gnu::always_inline]] inline float sin(float x) {
    return shifted_sine(std::fabs(x), std::bit_cast<std::uint32_t>(x) >> 31 << 1);
}

[[gnu::always_inline]] inline float cos(float x) {
    return shifted_sine(std::fabs(x), 1);
}

}  // namespace npu::spec::transcendental
