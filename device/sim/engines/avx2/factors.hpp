// SPDX-License-Identifier: MIT
// The MAC engine's inputs and weights as the multipliers take them: int16 less the zero point,
// which vpmaddwd multiplies two to a lane, or fp32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx2/lanes.hpp"
#include "device/sim/engines/convolution.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

inline bool fits_factor(ElementType type, std::int32_t zero_point) {
    return type != NPU_TYPE_I16 || zero_point == 0;
}

// Whether the factors of a command are floats or fit 16 bits, and 64-bit sums can be taken in
// parts.
inline bool has_narrow_factors(const npu_mac& mac) {
    if (mac.accumulator_type == NPU_TYPE_I64 && mac.weights.type == NPU_TYPE_I16) {
        return false;
    }
    return fits_factor(mac.input_type, mac.input_zero_point) &&
           fits_factor(mac.weights.type, mac.weights.zero_point);
}

inline std::size_t factor_size(const npu_mac& mac) {
    return is_float(mac.input_type) ? sizeof(float) : sizeof(std::int16_t);
}

// Products are taken in steps of 32 bits along k: two integer factors, or one float.
inline constexpr std::size_t kStepBytes = 4;

inline std::size_t steps_of(const Convolution& conv) {
    return npu_divide_up(conv.depth() * factor_size(conv.mac), kStepBytes);
}

// This many steps cannot overflow 32 bits, unless both operands have 16.
inline constexpr std::size_t kExactSteps = 128;

// Turns elements of an operand that ends at `end` into factors.
template <ElementType Type>
class Widener {
public:
    static constexpr std::size_t kFactorSize = kIsFloat<Type> ? 4 : 2;
    static constexpr std::size_t kPerVector = kVectorBytes / kFactorSize;
    static constexpr std::size_t kSourceBytes = kPerVector * kSize<Type>;

    Widener(std::int32_t zero_point, const std::byte* end)
        : zero_point_(_mm256_set1_epi16(static_cast<std::int16_t>(zero_point))), end_(end) {}

    // A vector of factors, from elements that are all inside the operand.
    __m256i inner(const std::byte* from) const {
        if constexpr (Type == NPU_TYPE_U8) {
            return _mm256_sub_epi16(_mm256_cvtepu8_epi16(load128(from)), zero_point_);
        } else if constexpr (Type == NPU_TYPE_I8) {
            return _mm256_sub_epi16(_mm256_cvtepi8_epi16(load128(from)), zero_point_);
        } else if constexpr (Type == NPU_TYPE_I16) {
            return load256(from);
        } else {
            return load8<Type>(from);
        }
    }

    __m256i vector(const std::byte* from) const {
        return inner(Bounded<kSourceBytes>(from, end_).data());
    }

    // Widens `runs` runs of `count` elements, `stride` bytes apart, to `pitch` bytes apart. It
    // writes whole vectors, so up to 31 bytes of rubbish follow the factors of each.
    [[gnu::always_inline]] void widen(const std::byte* from, std::size_t count, std::byte* to,
                                      std::size_t runs = 1, std::size_t stride = 0,
                                      std::size_t pitch = 0) const {
        const std::size_t vectors = npu_divide_up(count, kPerVector);
        const auto room = static_cast<std::size_t>(end_ - from);
        if (runs != 0 && (runs - 1) * stride + vectors * kSourceBytes > room) [[unlikely]] {
            return widen_near_end(from, vectors, to, runs, stride, pitch);
        }
        const Widener local = *this;  // which the stores cannot alias
        switch (vectors) {
        case 1: return local.widen_inside(from, 1, to, runs, stride, pitch);
        case 2: return local.widen_inside(from, 2, to, runs, stride, pitch);
        case 4: return local.widen_inside(from, 4, to, runs, stride, pitch);
        default: return local.widen_inside(from, vectors, to, runs, stride, pitch);
        }
    }

private:
    [[gnu::always_inline]] void widen_inside(const std::byte* from, std::size_t vectors,
                                             std::byte* to, std::size_t runs, std::size_t stride,
                                             std::size_t pitch) const {
        for (std::size_t run = 0; run < runs; ++run) {
            for (std::size_t i = 0; i < vectors; ++i) {
                store256(to + run * pitch + i * kVectorBytes,
                         inner(from + run * stride + i * kSourceBytes));
            }
        }
    }

    [[gnu::noinline]] void widen_near_end(const std::byte* from, std::size_t vectors, std::byte* to,
                                          std::size_t runs, std::size_t stride,
                                          std::size_t pitch) const {
        for (std::size_t run = 0; run < runs; ++run) {
            for (std::size_t i = 0; i < vectors; ++i) {
                store256(to + run * pitch + i * kVectorBytes,
                         vector(from + run * stride + i * kSourceBytes));
            }
        }
    }

    __m256i zero_point_;
    const std::byte* end_;
};

// Calls body with the operand's Widener, and says whether its type has one.
template <typename Body>
bool with_widener(ElementType type, std::int32_t zero_point, const std::byte* end, Body body) {
    return with_lane_type(type, [&]<ElementType Type>(TypeTag<Type>) {
        if constexpr (Type != NPU_TYPE_I32) {
            body(Widener<Type>(zero_point, end));
        }
    });
}

// Unpacking 16 factors leaves channels 0-3 and 8-11 in `low`, and the others in `high`.
inline Lanes in_channel_order(__m256i low, __m256i high) {
    return {
        {_mm256_permute2x128_si256(low, high, 0x20), _mm256_permute2x128_si256(low, high, 0x31)}};
}

inline Lanes in_unpacked_order(const Lanes& lanes) {
    return in_channel_order(lanes.half[0], lanes.half[1]);
}

// Also writes whole vectors.
inline void zero_fill(std::byte* to, std::size_t size) {
    for (std::size_t done = 0; done < size; done += kVectorBytes) {
        store256(to + done, _mm256_setzero_si256());
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
