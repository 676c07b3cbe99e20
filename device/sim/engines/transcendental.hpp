// SPDX-License-Identifier: MIT
// The transcendental functions. Each is a fixed sequence of fp64 operations with one rounding to
// fp32 at the end, because the C library's results differ between hosts. They select rather than
// branch, so that a loop over them vectorises.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

namespace npu::sim::transcendental {

// c[0] = 1 and c[n] = c[n - 1] * ratio(n).
template <std::size_t Terms, typename Ratio>
constexpr std::array<double, Terms> series(Ratio ratio) {
    std::array<double, Terms> c{1.0};
    for (std::size_t n = 1; n < Terms; ++n) {
        c[n] = c[n - 1] * ratio(static_cast<double>(n));
    }
    return c;
}

inline constexpr auto kExpSeries = series<8>([](double n) { return 1 / (n + 1); });
inline constexpr auto kLogSeries = series<6>([](double n) { return (2 * n - 1) / (2 * n + 1); });
inline constexpr auto kErfSeries = series<44>([](double n) { return 2 / (2 * n + 1); });
inline constexpr auto kSinSeries = series<6>([](double n) { return -1 / (2 * n * (2 * n + 1)); });
inline constexpr auto kCosSeries = series<6>([](double n) { return -1 / (2 * n * (2 * n - 1)); });

// 2 / pi, 28 bits at a time, so that each piece times an fp32 is exact.
inline constexpr std::array<double, 7> kTwoOverPi = {0xa2f9836p-28,  0xe4e4415p-56,  0x29fc275p-84,
                                                     0x7d1f534p-112, 0xddc0db6p-140, 0x295993cp-168,
                                                     0x439041fp-196};

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Added to a number below 2^51, this leaves the nearest integer in the low bits of the sum.
inline constexpr double kIntegerMagic = 0x1.8p52;

template <std::size_t Terms>
[[gnu::always_inline]] inline double horner(const std::array<double, Terms>& c, double x) {
    double sum = c[Terms - 1];
#pragma GCC unroll 64
    for (std::size_t n = Terms - 1; n > 0; --n) {
        sum = sum * x + c[n - 1];
    }
    return sum;
}

// NaN passes.
[[gnu::always_inline]] inline double limit(double x, double low, double high) {
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

// e^x = power + power * rest, where power is a power of two.
struct Exponential {
    double power;
    double rest;
};

[[gnu::always_inline]] inline Exponential split_exponential(double x) {
    const double biased = x * std::numbers::log2e + kIntegerMagic;
    const double r = x - (biased - kIntegerMagic) * std::numbers::ln2;
    return {std::bit_cast<double>((std::bit_cast<std::uint64_t>(biased) + 1023) << 52),
            r * horner(kExpSeries, r)};
}

[[gnu::always_inline]] inline float exp(double x) {
    const auto [power, rest] = split_exponential(limit(x, -110, 90));
    return static_cast<float>(power + power * rest);
}

[[gnu::always_inline]] inline float tanh(float x) {
    const auto [power, rest] = split_exponential(2 * limit(std::fabs(x), 0, 10));
    const double t = (power - 1) + power * rest;
    return std::copysign(static_cast<float>(t / (t + 2)), x);
}

[[gnu::always_inline]] inline float erf(float x) {
    const double a = limit(x, -4, 4);
    const auto [power, rest] = split_exponential(-(a * a));
    const double sum = a * horner(kErfSeries, a * a);
    return static_cast<float>(sum * (power + power * rest) * (2 * std::numbers::inv_sqrtpi));
}

[[gnu::always_inline]] inline double wide_log(float x) {
    // x = m * 2^e, with m in [sqrt(1/2), sqrt(2)).
    constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
    constexpr auto kLowest = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(x));
    const std::uint64_t biased = (bits + (kOne - kLowest)) >> 52;
    const auto m = std::bit_cast<double>(bits - (biased << 52) + kOne);
    const double e = static_cast<std::int32_t>(biased) - 1023;
    const double s = (m - 1) / (m + 1);
    const double y = e * std::numbers::ln2 + 2 * s * horner(kLogSeries, s * s);

    const double not_positive = x == 0 ? -kInfinity : std::numeric_limits<double>::quiet_NaN();
    const double positive = x == kInfinity ? kInfinity : y;
    return x > 0 ? positive : not_positive;
}

[[gnu::always_inline]] inline float log(float x) {
    return static_cast<float>(wide_log(x));
}

// Before its rounding the result is good to a fifth of an ulp, so one that fp32 can hold is exact.
[[gnu::always_inline]] inline float pow(float a, float b) {
    const float base = std::fabs(a);
    const float magnitude = base == 1 && std::fabs(b) == kInfinity ? 1 : exp(b * wide_log(base));
    const bool whole = std::floor(b) == b;
    const bool odd = whole && std::floor(b / 2) != b / 2;
    const bool has_no_root = a < 0 && base != kInfinity && !whole;
    const float power = odd ? std::copysign(magnitude, a) : magnitude;
    const float real = has_no_root ? std::numeric_limits<float>::quiet_NaN() : power;
    return a == 1 || b == 0 ? 1 : real;
}

// The sine of x + quadrant * pi / 2.
[[gnu::always_inline]] inline float shifted_sine(float x, double quadrant) {
    double fraction = 0;
#pragma GCC unroll 8
    for (const double piece : kTwoOverPi) {
        const double product = x * piece;
        fraction += product - 4 * std::nearbyint(product / 4);
        const double whole = std::nearbyint(fraction);
        fraction -= whole;
        quadrant += whole;
    }
    quadrant -= 4 * std::floor(quadrant / 4);
    const double r = fraction * (std::numbers::pi / 2);
    const double sine = r * horner(kSinSeries, r * r);
    const double cosine = horner(kCosSeries, r * r);
    const double y = std::fabs(quadrant - 2) == 1 ? cosine : sine;
    return static_cast<float>(quadrant >= 2 ? -y : y);
}

[[gnu::always_inline]] inline float sin(float x) {
    const float y = shifted_sine(x, 0);
    return x == 0 ? x : y;
}

[[gnu::always_inline]] inline float cos(float x) {
    return shifted_sine(x, 1);
}

}  // namespace npu::sim::transcendental
