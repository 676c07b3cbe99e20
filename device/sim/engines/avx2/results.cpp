// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/results.hpp"

#include <algorithm>

#include "device/sim/engines/requantize.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

__m256i odd_lanes(__m256i value) {
    return as_bits(_mm256_movehdup_ps(as_floats(value)));
}

// The low or high halves of the 64-bit elements: two of a's, then two of b's, in each 128 bits.
__m256i low_words(__m256i a, __m256i b) {
    return as_bits(_mm256_shuffle_ps(as_floats(a), as_floats(b), 0b10'00'10'00));
}

__m256i high_words(__m256i a, __m256i b) {
    return as_bits(_mm256_shuffle_ps(as_floats(a), as_floats(b), 0b11'01'11'01));
}

// Eight fixed-point scales, a field to a vector.
struct FixedScales {
    explicit FixedScales(const std::byte* scales) {
        const __m256i a = _mm256_set_m128i(load128(scales + 32), load128(scales));
        const __m256i b = _mm256_set_m128i(load128(scales + 48), load128(scales + 16));
        const __m256i shifts = high_words(a, b);
        multiplier = _mm256_and_si256(low_words(a, b), _mm256_set1_epi32(INT32_MAX));
        left = _mm256_and_si256(shifts, _mm256_set1_epi32(31));
        right = _mm256_and_si256(_mm256_srli_epi32(shifts, 8), _mm256_set1_epi32(31));
    }

    // No lane shifts left, and all shift right.
    bool only_shrink() const {
        const __m256i misfits =
            _mm256_or_si256(left, _mm256_cmpeq_epi32(right, _mm256_setzero_si256()));
        return _mm256_testz_si256(misfits, misfits) != 0;
    }

    __m256i multiplier;
    __m256i left;
    __m256i right;
};

struct Unscaled {
    __m256i operator()(__m256i x) const { return x; }
};

// NPU_ROUND_DOUBLE.
class RoundTwice {
public:
    explicit RoundTwice(const FixedScales& scales)
        : scales_(scales),
          odd_multiplier_(odd_lanes(scales.multiplier)),
          half_(_mm256_srli_epi32(_mm256_sllv_epi32(_mm256_set1_epi32(1), scales.right), 1)) {}

    __m256i operator()(__m256i x) const {
        const __m256i nudge = _mm256_set1_epi64x(1 << 30);
        x = _mm256_sllv_epi32(x, scales_.left);
        const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(x, scales_.multiplier), nudge);
        const __m256i odd =
            _mm256_add_epi64(_mm256_mul_epi32(odd_lanes(x), odd_multiplier_), nudge);
        const __m256i product =
            _mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xaa);
        const __m256i magnitude = _mm256_add_epi32(_mm256_abs_epi32(product), half_);
        return _mm256_sign_epi32(_mm256_srlv_epi32(magnitude, scales_.right), product);
    }

private:
    FixedScales scales_;
    __m256i odd_multiplier_;
    __m256i half_;
};

// The same in half the instructions, for scales that only shrink and a clamp that turns every
// negative result into the same value, as a fused ReLU does. Both roundings then add their halves
// to the product at once. Each four lanes come out in the order 0, 2, 1, 3.
class RoundTwiceRectified {
public:
    explicit RoundTwiceRectified(const FixedScales& scales)
        : even_multiplier_(scales.multiplier),
          odd_multiplier_(odd_lanes(scales.multiplier)),
          even_halves_(halves(_mm256_and_si256(scales.right, _mm256_set1_epi64x(31)))),
          odd_halves_(halves(_mm256_srli_epi64(scales.right, 32))),
          shift_(_mm256_shuffle_epi32(_mm256_sub_epi32(scales.right, _mm256_set1_epi32(1)),
                                      0b11'01'10'00)) {}

    __m256i operator()(__m256i x) const {
        const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(x, even_multiplier_), even_halves_);
        const __m256i odd =
            _mm256_add_epi64(_mm256_mul_epi32(odd_lanes(x), odd_multiplier_), odd_halves_);
        return _mm256_srav_epi32(high_words(even, odd), shift_);
    }

private:
    static __m256i halves(__m256i right) {
        const __m256i first = _mm256_set1_epi64x(1 << 30);
        return _mm256_add_epi64(first, _mm256_sllv_epi64(first, right));
    }

    __m256i even_multiplier_;
    __m256i odd_multiplier_;
    __m256i even_halves_;
    __m256i odd_halves_;
    __m256i shift_;
};

// NPU_ROUND_FP64, on four lanes.
__m128i round_through_fp64(__m128i x, const std::byte* scales) {
    __m256d v = _mm256_mul_pd(_mm256_cvtepi32_pd(x), _mm256_castsi256_pd(load256(scales)));
    v = _mm256_and_pd(v, _mm256_cmp_pd(v, v, _CMP_ORD_Q));
    v = _mm256_min_pd(_mm256_max_pd(v, _mm256_set1_pd(INT32_MIN)), _mm256_set1_pd(INT32_MAX));
    // A whole half would carry the number just below it up to 1.
    const __m256d nearly_half = _mm256_set1_pd(0x1.fffffffffffffp-2);
    const __m256d sign = _mm256_and_pd(v, _mm256_set1_pd(-0.0));
    return _mm256_cvttpd_epi32(_mm256_add_pd(v, _mm256_or_pd(nearly_half, sign)));
}

// Floats at least this far from zero are beyond any clamp that the vector path takes.
constexpr std::int32_t kTruncationLimit = 1 << 30;

void truncate_to_integers(std::span<Lanes> values) {
    const __m256 limit = _mm256_set1_ps(kTruncationLimit);
    for (Lanes& lanes : values) {
        for (__m256i& half : lanes.half) {
            const __m256 x = as_floats(half);
            const __m256 number = _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
            half = _mm256_cvttps_epi32(_mm256_min_ps(_mm256_max_ps(number, -limit), limit));
        }
    }
}

// The low 16 bits of each lane, in order.
__m256i narrow_to_16_bits(__m256i low, __m256i high) {
    const __m256i mask = _mm256_set1_epi32(0xffff);
    return _mm256_permute4x64_epi64(
        _mm256_packus_epi32(_mm256_and_si256(low, mask), _mm256_and_si256(high, mask)),
        0b11'01'10'00);
}

__m256i to_bf16(__m256 x) {
    const __m256i odd = _mm256_srli_epi32(_mm256_slli_epi32(as_bits(x), 15), 31);
    const __m256i nudge = _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff));
    return _mm256_srli_epi32(_mm256_add_epi32(as_bits(x), nudge), 16);
}

[[gnu::always_inline]] inline void store_words(std::byte* to, __m256i low, __m256i high,
                                               std::uint32_t width) {
    store_prefix(to, low, width * 4);
    if (width > 8) {
        store_prefix(to + kVectorBytes, high, (width - 8) * 4);
    }
}

struct ByteRange {
    std::int16_t low;
    std::int16_t high;
    std::int32_t zero_point;
};

template <typename Scale>
void scale_to_bytes(std::span<const Lanes> values, Destination to, ByteRange range, Scale first,
                    Scale second) {
    const __m256i low = _mm256_set1_epi16(range.low);
    const __m256i high = _mm256_set1_epi16(range.high);
    const __m128i zero_point = _mm_set1_epi8(static_cast<char>(range.zero_point));
    const __m256i low_bytes = _mm256_set1_epi64x(
        std::is_same_v<Scale, RoundTwiceRectified> ? 0x0e0a0c08'06020400 : 0x0e0c0a08'06040200);
    for (const Lanes& lanes : values) {
        __m256i words = _mm256_packs_epi32(first(lanes.half[0]), second(lanes.half[1]));
        words = _mm256_min_epi16(_mm256_max_epi16(words, low), high);
        const __m256i bytes = _mm256_shuffle_epi8(words, low_bytes);
        const __m128i ordered =
            _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
        store_prefix(to.first, _mm_add_epi8(ordered, zero_point), to.width);
        to.first += to.stride;
    }
}

constexpr std::size_t kHalfScalesBytes = 8 * sizeof(npu_scale);

}  // namespace

void rescale(std::span<Lanes> values, std::uint8_t rounding, const std::byte* scales) {
    if (rounding == NPU_ROUND_DOUBLE) {
        for (int h = 0; h < 2; ++h) {
            const RoundTwice scale(FixedScales(scales + h * kHalfScalesBytes));
            for (Lanes& lanes : values) {
                lanes.half[h] = scale(lanes.half[h]);
            }
        }
    } else if (rounding == NPU_ROUND_FP64) {
        for (Lanes& lanes : values) {
            auto* quarters = reinterpret_cast<__m128i*>(lanes.half);
            for (int q = 0; q < 4; ++q) {
                quarters[q] = round_through_fp64(quarters[q], scales + q * kVectorBytes);
            }
        }
    } else if (rounding == NPU_ROUND_SINGLE) {
        for (std::size_t i = 0; i < values.size() * kLanes; ++i) {
            const FixedScale scale(read<npu_scale>(scales + i % kLanes * sizeof(npu_scale)));
            set_lane(values.data(), i, round_once(lane<std::int32_t>(values.data(), i), scale));
        }
    }
}

ResultWriter::ResultWriter(const npu_result& result, bool of_floats)
    : result_(result), of_floats_(of_floats), scales_(same_for_all_lanes(result.scale)) {
    const Int128 low = Int128{result.min} - result.zero_point;
    const Int128 high = Int128{result.max} - result.zero_point;
    low_ = saturate<std::int32_t>(low);
    high_ = saturate<std::int32_t>(high);
    const bool clamp_fits = of_floats ? low >= -kTruncationLimit && high <= kTruncationLimit
                                      : low <= INT32_MAX && high >= INT32_MIN;
    const bool wraps = result.type != NPU_TYPE_I64 && result.type != NPU_TYPE_BOOL;
    in_vectors_ = is_float(result.type) || (clamp_fits && (wraps || result.zero_point == 0));
}

void ResultWriter::write(std::span<Lanes> values, const Destination& to,
                         const std::byte* scales) const {
    if (scales == nullptr) {
        scales = reinterpret_cast<const std::byte*>(scales_.data());
    }
    if (!in_vectors_) {
        return write_lane_by_lane(values, to, scales);
    }
    if (is_float(result_.type)) {
        if (!of_floats_) {
            rescale(values, result_.rounding, scales);
            convert_to_floats(values);
        }
        return write_floats(values, to);
    }
    if (of_floats_) {
        truncate_to_integers(values);
    }
    if (is_8_bit_integer(result_.type) && low_ >= INT16_MIN && high_ <= INT16_MAX) {
        return write_bytes(values, to, scales);
    }
    rescale(values, result_.rounding, scales);
    write_integers(values, to);
}

void ResultWriter::write_dense(Lanes* values, std::size_t count, std::byte* to) const {
    const std::size_t whole = count / kLanes;
    const std::size_t stride = kLanes * size_of(result_.type);
    if (whole != 0) {
        write({values, whole}, {to, stride, kLanes});
    }
    if (const std::uint32_t rest = count % kLanes; rest != 0) {
        write({values + whole, 1}, {to + whole * stride, stride, rest});
    }
}

void ResultWriter::write_lane_by_lane(std::span<const Lanes> values, const Destination& to,
                                      const std::byte* scales) const {
    for (std::size_t row = 0; row < values.size(); ++row) {
        for (std::uint32_t i = 0; i < to.width; ++i) {
            std::byte* element = to.first + row * to.stride + i * size_of(result_.type);
            if (of_floats_) {
                write_result(element, result_, lane<float>(&values[row], i));
            } else {
                write_result(element, result_, read<npu_scale>(scales + i * sizeof(npu_scale)),
                             lane<std::int32_t>(&values[row], i));
            }
        }
    }
}

void ResultWriter::write_bytes(std::span<Lanes> values, const Destination& to,
                               const std::byte* scales) const {
    const ByteRange range{static_cast<std::int16_t>(low_), static_cast<std::int16_t>(high_),
                          result_.zero_point};
    if (result_.rounding != NPU_ROUND_DOUBLE) {
        rescale(values, result_.rounding, scales);
        return scale_to_bytes(values, to, range, Unscaled{}, Unscaled{});
    }
    const FixedScales first(scales);
    const FixedScales second(scales + kHalfScalesBytes);
    if (low_ >= 0 && first.only_shrink() && second.only_shrink()) {
        scale_to_bytes(values, to, range, RoundTwiceRectified(first), RoundTwiceRectified(second));
    } else {
        scale_to_bytes(values, to, range, RoundTwice(first), RoundTwice(second));
    }
}

void ResultWriter::write_integers(std::span<const Lanes> values, const Destination& to) const {
    const __m256i low = _mm256_set1_epi32(low_);
    const __m256i high = _mm256_set1_epi32(high_);
    const __m256i zero_point = _mm256_set1_epi32(result_.zero_point);
    const std::uint32_t size = size_of(result_.type);
    const auto [first, stride, width] = to;
    for (std::size_t row = 0; row < values.size(); ++row) {
        Lanes lanes = values[row];
        for (__m256i& half : lanes.half) {
            half =
                _mm256_add_epi32(_mm256_min_epi32(_mm256_max_epi32(half, low), high), zero_point);
            if (result_.type == NPU_TYPE_BOOL) {
                half = _mm256_min_epu32(half, _mm256_set1_epi32(1));
            }
        }
        std::byte* element = first + row * stride;
        if (size == 8) {
            for (std::uint32_t i = 0; i < width; ++i) {
                sim::write<std::int64_t>(element + i * 8, lane<std::int32_t>(&lanes, i));
            }
            continue;
        }
        if (size == 4) {
            store_words(element, lanes.half[0], lanes.half[1], width);
            continue;
        }
        const __m256i words = narrow_to_16_bits(lanes.half[0], lanes.half[1]);
        if (size == 2) {
            store_prefix(element, words, width * 2);
            continue;
        }
        const __m256i bytes = _mm256_and_si256(words, _mm256_set1_epi16(0xff));
        store_prefix(
            element,
            _mm_packus_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)),
            width);
    }
}

void ResultWriter::write_floats(std::span<const Lanes> values, const Destination& to) const {
    const __m256 min = _mm256_set1_ps(float_field(result_.min));
    const __m256 max = _mm256_set1_ps(float_field(result_.max));
    const __m256 nan = as_floats(_mm256_set1_epi32(kNanBits));
    const auto clamp = [&](__m256i bits) {
        // These give their second operand unless the first is strictly beyond it.
        const __m256 x = _mm256_min_ps(max, _mm256_max_ps(min, as_floats(bits)));
        return _mm256_blendv_ps(x, nan, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
    };
    const ElementType type = result_.type;
    const auto [first, stride, width] = to;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const __m256 low = clamp(values[row].half[0]);
        const __m256 high = clamp(values[row].half[1]);
        std::byte* element = first + row * stride;
        if (type == NPU_TYPE_F32) {
            store_words(element, as_bits(low), as_bits(high), width);
        } else if (type == NPU_TYPE_F16) {
            store_prefix(element,
                         _mm256_set_m128i(_mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT),
                                          _mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT)),
                         width * 2);
        } else {
            store_prefix(element, narrow_to_16_bits(to_bf16(low), to_bf16(high)), width * 2);
        }
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
