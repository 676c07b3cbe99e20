// SPDX-License-Identifier: MIT
// The 16-bit float formats, in portable code.
#pragma once

#include <bit>
#include <cstdint>

namespace npu::spec {

inline constexpr std::uint32_t kSignBit = 0x80000000;
inline constexpr std::uint32_t kInfinityBits = 0x7f800000;
// The only NaN that an engine stores. Hosts differ in the sign and payload that they produce.
inline constexpr std::uint32_t kNanBits = 0x7fc00000;

inline std::uint32_t float_to_f32(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return (bits & ~kSignBit) > kInfinityBits ? kNanBits : bits;
}

inline float bf16_to_float(std::uint16_t bits) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

// Drops the low `shift` bits, rounding to nearest with ties to even.
inline std::uint32_t drop_bits(std::uint32_t bits, unsigned shift) {
    return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

inline std::uint16_t float_to_bf16(float value) {
    return drop_bits(float_to_f32(value), 16);
}

inline constexpr std::uint32_t kF16Rebias = (127 - 15) << 23;

inline float f16_to_float(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t rest = bits & 0x7fffU;
    if (rest < 0x0400) {
        const float subnormal = static_cast<float>(rest) * 0x1p-24F;
        return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(subnormal));
    }
    const std::uint32_t rebias = rest < 0x7c00 ? kF16Rebias : 2 * kF16Rebias;
    return std::bit_cast<float>(sign | ((rest << 13) + rebias));
}

inline std::uint16_t float_to_f16(float value) {
    const std::uint32_t bits = float_to_f32(value);
    const std::uint32_t sign = (bits & kSignBit) >> 16;
    const auto magnitude = std::bit_cast<float>(bits & ~kSignBit);
    if (bits == kNanBits) {
        return 0x7e00;
    }
    if (magnitude >= 0x1p16F) {
        return sign | 0x7c00;
    }
    if (magnitude < 0x1p-14F) {
        // Floats just above a half are 2^-24 apart, as subnormals are, so the sum does the
        // rounding.
        return sign | (std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x07ff);
    }
    return sign | drop_bits((bits & ~kSignBit) - kF16Rebias, 13);
}

}  // namespace npu::spec
