// SPDX-License-Identifier: MIT
// How elements become values to compute with, and computed values become elements.
#pragma once

#include <hw/commands.h>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "spec/arithmetic.hpp"
#include "spec/elements.hpp"

namespace npu::spec {

// The bits of a fixed-point scale that count.
struct FixedScale {
    explicit FixedScale(npu_scale scale)
        : multiplier(scale.fixed.multiplier & INT32_MAX),
          left_shift(scale.fixed.left_shift & 31),
          right_shift(scale.fixed.right_shift & 31) {}

    std::int32_t multiplier;
    std::int32_t left_shift;
    std::int32_t right_shift;
};

inline std::int32_t round_once(std::int64_t value, FixedScale scale) {
    const int shift = 31 + scale.right_shift - scale.left_shift;
    const Int128 half = Int128{1} << shift >> 1;
    return saturate<std::int32_t>((Int128{value} * scale.multiplier + half) >> shift);
}

inline std::int32_t round_twice(std::int64_t value, FixedScale scale) {
    const auto shifted = static_cast<std::uint32_t>(value) << scale.left_shift;
    return shift_right_round(multiply_q31(static_cast<std::int32_t>(shifted), scale.multiplier),
                             scale.right_shift);
}

inline std::int32_t round_through_fp64(std::int64_t value, npu_scale scale) {
    return truncate<std::int32_t>(
        std::round(static_cast<double>(value) * std::bit_cast<double>(scale)));
}

inline std::int64_t rescale(std::int64_t value, std::uint8_t rounding, npu_scale scale) {
    switch (rounding) {
    case NPU_ROUND_SINGLE: return round_once(value, FixedScale(scale));
    case NPU_ROUND_DOUBLE: return round_twice(value, FixedScale(scale));
    case NPU_ROUND_FP64: return round_through_fp64(value, scale);
    default: return value;
    }
}

inline void write_clamped_integer(std::byte* to, const npu_result& result, std::int64_t value) {
    const Int128 sum = Int128{value} + result.zero_point;
    const Int128 clamped = std::clamp<Int128>(sum, result.min, result.max);
    write_integer(to, result.type, static_cast<std::int64_t>(clamped));
}

inline void write_clamped_float(std::byte* to, const npu_result& result, float value) {
    const float min = float_field(result.min);
    const float max = float_field(result.max);
    write_float(to, result.type, value < min ? min : value > max ? max : value);
}

// Stores a computed value as struct npu_result says, with `scale` in place of the result's own.
template <typename T>
void write_result(std::byte* to, const npu_result& result, npu_scale scale, T value) {
    if constexpr (std::integral<T>) {
        const std::int64_t scaled = rescale(value, result.rounding, scale);
        if (is_float(result.type)) {
            write_clamped_float(to, result, static_cast<float>(scaled));
        } else {
            write_clamped_integer(to, result, scaled);
        }
    } else if (is_float(result.type)) {
        write_clamped_float(to, result, value);
    } else {
        write_clamped_integer(to, result, truncate<std::int64_t>(value));
    }
}

template <typename T>
void write_result(std::byte* to, const npu_result& result, T value) {
    write_result(to, result, result.scale, value);
}

// An element of any type that suits the compute type T, as it is.
template <typename T>
T read_as(const std::byte* from, ElementType type) {
    if constexpr (std::floating_point<T>) {
        return read_float(from, type);
    } else {
        return static_cast<T>(read_integer(from, type));
    }
}

// The value of an operand's element in the compute type T.
template <typename T>
T read_operand(const std::byte* from, const npu_operand& operand) {
    if (is_float(operand.type)) {
        return read_as<T>(from, operand.type);
    }
    const auto centred =
        subtract<std::int64_t>(read_integer(from, operand.type), operand.zero_point);
    return static_cast<T>(rescale(centred, operand.rounding, operand.scale));
}

template <typename T>
T immediate_of(const npu_operand& operand) {
    if constexpr (std::floating_point<T>) {
        return float_field(operand.immediate);
    } else {
        return static_cast<T>(operand.immediate);
    }
}

}  // namespace npu::spec
