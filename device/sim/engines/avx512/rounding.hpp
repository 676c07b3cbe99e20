// SPDX-License-Identifier: MIT
// NPU_ROUND_DOUBLE on sixteen lanes.
#pragma once

#include <hw/commands.h>

#include <bit>
#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx512/lanes.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {

inline __m512i odd_lanes(__m512i value) {
    return as_bits(_mm512_movehdup_ps(as_floats(value)));
}

// Fixed-point scales, a field to a vector.
struct FixedScales {
    FixedScales() = default;

    explicit FixedScales(npu_scale scale) {
        const auto bits = std::bit_cast<std::uint64_t>(scale);
        set(_mm512_set1_epi32(static_cast<std::int32_t>(bits)),
            _mm512_set1_epi32(static_cast<std::int32_t>(bits >> 32)));
    }

    // From a table that has `count` entries left.
    FixedScales(const std::byte* table, std::ptrdiff_t count) {
        const __m512i low = _mm512_maskz_loadu_epi64(first(count), table);
        const __m512i high = _mm512_maskz_loadu_epi64(first(count - 8), table + sizeof low);
        const __m512i even =
            _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
        set(_mm512_permutex2var_epi32(low, even, high), _mm512_permutex2var_epi32(low, odd, high));
    }

    // No lane shifts left, and all shift right.
    bool only_shrink() const {
        return (_mm512_test_epi32_mask(left, left) | _mm512_testn_epi32_mask(right, right)) == 0;
    }

    __m512i multiplier;
    __m512i left;
    __m512i right;

private:
    void set(__m512i multipliers, __m512i shifts) {
        const __m512i five_bits = _mm512_set1_epi32(31);
        multiplier = _mm512_and_si512(multipliers, _mm512_set1_epi32(INT32_MAX));
        // A multiplier of zero gives zero with any shifts, so take the cheapest.
        const __mmask16 live = _mm512_test_epi32_mask(multiplier, multiplier);
        left = _mm512_maskz_and_epi32(live, shifts, five_bits);
        right = _mm512_mask_and_epi32(five_bits, live, _mm512_srli_epi32(shifts, 8), five_bits);
    }
};

struct Unscaled {
    static constexpr bool kSwapsLanes = false;

    Unscaled() = default;
    explicit Unscaled(const FixedScales&) {}
    __m512i operator()(__m512i x) const { return x; }
};

// For any scales.
class RoundTwice {
public:
    static constexpr bool kSwapsLanes = false;

    RoundTwice() = default;
    explicit RoundTwice(const FixedScales& scales)
        : scales_(scales),
          odd_multiplier_(odd_lanes(scales.multiplier)),
          half_(_mm512_srli_epi32(_mm512_sllv_epi32(_mm512_set1_epi32(1), scales.right), 1)) {}

    __m512i operator()(__m512i x) const {
        const __m512i nudge = _mm512_set1_epi64(1 << 30);
        x = _mm512_sllv_epi32(x, scales_.left);
        const __m512i even = _mm512_add_epi64(_mm512_mul_epi32(x, scales_.multiplier), nudge);
        const __m512i odd =
            _mm512_add_epi64(_mm512_mul_epi32(odd_lanes(x), odd_multiplier_), nudge);
        const __m512i from_bit_31 = _mm512_set1_epi32(0x372f271f);
        const __m512i product = _mm512_mask_multishift_epi64_epi8(
            _mm512_srli_epi64(even, 31), 0xf0f0f0f0'f0f0f0f0, from_bit_31, odd);
        const __m512i magnitude =
            _mm512_srlv_epi32(_mm512_add_epi32(_mm512_abs_epi32(product), half_), scales_.right);
        return _mm512_mask_sub_epi32(magnitude, _mm512_movepi32_mask(product), __m512i{},
                                     magnitude);
    }

private:
    FixedScales scales_;
    __m512i odd_multiplier_;
    __m512i half_;
};

// For scales that only shrink. Both roundings add their halves to the product at once, and the
// second's tie goes away from zero if a negative product gives up one of that rounding's units.
// `Rectified` leaves that out, for a clamp that makes the same of every negative result.
template <bool Rectified>
class Shrink {
public:
    // Each four lanes come out in the order 0, 2, 1, 3.
    static constexpr bool kSwapsLanes = true;

    Shrink() = default;
    explicit Shrink(const FixedScales& scales)
        : even_multiplier_(scales.multiplier),
          odd_multiplier_(odd_lanes(scales.multiplier)),
          even_halves_(halves(_mm512_maskz_mov_epi32(0x5555, scales.right))),
          odd_halves_(halves(_mm512_srli_epi64(scales.right, 32))),
          shift_(_mm512_shuffle_epi32(_mm512_sub_epi32(scales.right, _mm512_set1_epi32(1)),
                                      _MM_PERM_DBCA)) {}

    __m512i operator()(__m512i x) const {
        const __m512i even = product(x, even_multiplier_, even_halves_);
        const __m512i odd = product(odd_lanes(x), odd_multiplier_, odd_halves_);
        const __m512 high_words = _mm512_shuffle_ps(as_floats(even), as_floats(odd), 0b11'01'11'01);
        return _mm512_srav_epi32(as_bits(high_words), shift_);
    }

private:
    static __m512i halves(__m512i right) {
        const __m512i half = _mm512_set1_epi64(1 << 30);
        return _mm512_add_epi64(half, _mm512_sllv_epi64(half, right));
    }

    static __m512i product(__m512i x, __m512i multiplier, __m512i addend) {
        if constexpr (!Rectified) {
            addend = _mm512_sub_epi64(addend, _mm512_and_si512(x, _mm512_set1_epi64(1LL << 31)));
        }
        return _mm512_add_epi64(_mm512_mul_epi32(x, multiplier), addend);
    }

    __m512i even_multiplier_;
    __m512i odd_multiplier_;
    __m512i even_halves_;
    __m512i odd_halves_;
    __m512i shift_;
};

}  // namespace npu::sim::avx512
NPU_AVX512_END
