// SPDX-License-Identifier: MIT
// Wrapping, saturating and rounding arithmetic that is defined for every input.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "spec/elements.hpp"

namespace npu::spec {

// The type in which T's sums and products wrap. A float stands for itself.
template <typename T>
using Modular = typename std::conditional_t<std::integral<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;

template <typename T>
T add(T a, T b) {
    return static_cast<T>(static_cast<Modular<T>>(a) + static_cast<Modular<T>>(b));
}

template <typename T>
T subtract(T a, T b) {
    return static_cast<T>(static_cast<Modular<T>>(a) - static_cast<Modular<T>>(b));
}

template <typename T>
T multiply(T a, T b) {
    return static_cast<T>(static_cast<Modular<T>>(a) * static_cast<Modular<T>>(b));
}

// Floats round once.
template <typename T>
T add_product(T a, T b, T sum) {
    if constexpr (std::floating_point<T>) {
        return std::fma(a, b, sum);
    } else {
        return add(sum, multiply(a, b));
    }
}

template <typename T>
T negate(T a) {
    return static_cast<T>(-static_cast<Modular<T>>(a));
}

template <std::integral T, typename Wide>
T saturate(Wide value) {
    return static_cast<T>(
        std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

// Towards zero, saturating, with NaN giving 0.
template <std::signed_integral T>
T truncate(double value) {
    constexpr auto kLowest = static_cast<double>(std::numeric_limits<T>::min());
    if (std::isnan(value)) {
        return 0;
    }
    return value >= -kLowest ? std::numeric_limits<T>::max()
                             : static_cast<T>(std::max(value, kLowest));
}

// value / 2^shift, with ties away from zero. The shift is less than T's width.
template <std::signed_integral T>
T shift_right_round(T value, T shift) {
    using Unsigned = Modular<T>;
    const auto magnitude = static_cast<Unsigned>(value < 0 ? negate(value) : value);
    const auto rounded = static_cast<T>((magnitude + (Unsigned{1} << shift >> 1)) >> shift);
    return value < 0 ? negate(rounded) : rounded;
}

// a * b / 2^31, with ties upward.
inline std::int32_t multiply_q31(std::int32_t a, std::int32_t b) {
    const auto product = static_cast<std::int32_t>((std::int64_t{a} * b + (1 << 30)) >> 31);
    // Only -1 * -1 overflows, and no other product comes to -1.
    return product == INT32_MIN ? INT32_MAX : product;
}

}  // namespace npu::spec
