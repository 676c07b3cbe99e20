// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx512/results.hpp"

#include <algorithm>

#include "device/sim/engines/avx512/rounding.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

// Two packs leave four lanes of each of four vectors in every 128 bits.
constexpr auto kUnpacked =
    byte_order([](unsigned i) { return i % 16 / 4 * 16 + i / 16 * 4 + i % 4; });
constexpr auto kUnpackedAndSwapped =
    byte_order([](unsigned i) { return kUnpacked[(i & ~3U) | (i & 1) << 1 | (i & 2) >> 1]; });

// Turns four vectors of scaled values into 64 bytes. Unsigned ones are clamped 128 lower down.
class BytePacker {
public:
    BytePacker(const npu_result& result, bool swapped_lanes)
        : order_(load((swapped_lanes ? kUnpackedAndSwapped : kUnpacked).data())) {
        const int lowered = result.type == NPU_TYPE_U8 ? 128 : 0;
        zero_point_ = _mm512_set1_epi16(static_cast<std::int16_t>(result.zero_point - lowered));
        min_ = _mm512_set1_epi8(static_cast<char>(result.min - lowered));
        max_ = _mm512_set1_epi8(static_cast<char>(result.max - lowered));
        flip_ = _mm512_set1_epi8(static_cast<char>(lowered));
    }

    __m512i operator()(__m512i a, __m512i b, __m512i c, __m512i d) const {
        const __m512i bytes =
            _mm512_packs_epi16(_mm512_adds_epi16(_mm512_packs_epi32(a, b), zero_point_),
                               _mm512_adds_epi16(_mm512_packs_epi32(c, d), zero_point_));
        const __m512i clamped = _mm512_min_epi8(_mm512_max_epi8(bytes, min_), max_);
        return _mm512_permutexvar_epi8(order_, _mm512_xor_si512(clamped, flip_));
    }

private:
    __m512i order_;
    __m512i zero_point_;
    __m512i min_;
    __m512i max_;
    __m512i flip_;
};

// Packs four vectors at a time, which are of one row, two or four.
template <typename Scale, std::size_t Panels>
void scale_panels(const Lanes* strip, std::size_t rows, Destination to, const npu_result& result,
                  const FixedScales* fixed) {
    constexpr std::size_t kRows = kStripPanels / Panels;
    const BytePacker pack(result, Scale::kSwapsLanes);
    Scale scales[Panels];
    NPU_UNROLL(4)
    for (std::size_t p = 0; p < Panels; ++p) {
        scales[p] = Scale(fixed[p]);
    }
    const std::uint64_t mask = first(to.width);
    const bool dense = to.width == Panels * kLanes && to.stride == to.width;
    for (std::size_t row = 0; row < rows; row += kRows, to.first += kRows * to.stride) {
        __m512i scaled[kStripPanels] = {};
        NPU_UNROLL(4)
        for (std::size_t i = 0; i < kRows * Panels; ++i) {
            scaled[i] =
                scales[i % Panels](load(&strip[i % Panels * kStripRows + row + i / Panels]));
        }
        __m512i bytes = pack(scaled[0], scaled[1], scaled[2], scaled[3]);
        if constexpr (kRows == 1) {
            _mm512_mask_storeu_epi8(to.first, mask, bytes);
        } else if (dense && row + kRows <= rows) {
            store(to.first, bytes);
        } else {
            NPU_UNROLL(4)
            for (std::size_t i = 0; i < kRows; ++i) {
                if (row + i == rows) {
                    break;
                }
                _mm256_mask_storeu_epi8(to.first + i * to.stride, mask,
                                        _mm512_castsi512_si256(bytes));
                bytes = _mm512_alignr_epi32(bytes, bytes, Panels * 4);
            }
        }
    }
}

template <typename Scale>
void scale_to_bytes(const Lanes* strip, std::size_t rows, const Destination& to,
                    const npu_result& result, const FixedScales* fixed) {
    static constexpr std::array kByPanels = {scale_panels<Scale, 1>, scale_panels<Scale, 2>,
                                             scale_panels<Scale, 3>, scale_panels<Scale, 4>};
    kByPanels[(to.width - 1) / kLanes](strip, rows, to, result, fixed);
}

// Adding -0 changes nothing.
__m512 bias_of(const std::byte* bias, std::size_t channel, std::ptrdiff_t width) {
    return bias != nullptr ? as_floats(load_first(bias + channel * 4, width - channel))
                           : _mm512_set1_ps(-0.0F);
}

// Stores convert(value, bias) for each value, as 32 bits.
template <typename Convert>
void write_words(const Lanes* strip, std::size_t rows, Destination to, const std::byte* bias,
                 Convert convert) {
    for (std::size_t channel = 0; channel < to.width; channel += kLanes, strip += kStripRows) {
        const __m512 addend = bias_of(bias, channel, to.width);
        const __mmask16 mask = first(to.width - channel);
        for (std::size_t row = 0; row < rows; ++row) {
            _mm512_mask_storeu_epi32(to.first + row * to.stride + channel * 4, mask,
                                     convert(load(&strip[row]), addend));
        }
    }
}

struct ClampFloats {
    explicit ClampFloats(const npu_result& result)
        : min(_mm512_set1_ps(float_field(result.min))),
          max(_mm512_set1_ps(float_field(result.max))) {}

    __m512i operator()(__m512i value, __m512 bias) const {
        const __m512 x = _mm512_add_ps(as_floats(value), bias);
        // These give their second operand unless the first is strictly beyond it.
        return as_bits(_mm512_mask_min_ps(as_floats(_mm512_set1_epi32(kNanBits)),
                                          _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), max,
                                          _mm512_max_ps(min, x)));
    }

    __m512 min;
    __m512 max;
};

struct ClampIntegers {
    explicit ClampIntegers(const npu_result& result)
        : min(_mm512_set1_epi32(static_cast<std::int32_t>(result.min))),
          max(_mm512_set1_epi32(static_cast<std::int32_t>(result.max))) {}

    __m512i operator()(__m512i value, __m512) const {
        return _mm512_min_epi32(_mm512_max_epi32(value, min), max);
    }

    __m512i min;
    __m512i max;
};

// For a result of 8 bits, which is as good as saturated at 2^30.
struct Truncate {
    __m512i operator()(__m512i value, __m512 bias) const {
        const __m512 x = _mm512_add_ps(as_floats(value), bias);
        const __m512 limited = _mm512_min_ps(x, _mm512_set1_ps(0x1p30F));
        return _mm512_maskz_cvttps_epi32(_mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), limited);
    }
};

}  // namespace

ResultWriter::ResultWriter(const npu_result& result, bool of_floats)
    : result_(result), of_floats_(of_floats) {
    const IntegerRange range = range_of(result.type);
    const bool in_range = range.contains(result.min) && range.contains(result.max) &&
                          range.contains(result.zero_point);
    const bool unscaled = result.rounding == NPU_ROUND_NONE;
    if (is_8_bit_integer(result.type) && in_range &&
        (unscaled || result.rounding == NPU_ROUND_DOUBLE)) {
        kind_ = Kind::Bytes;
    } else if (result.type == NPU_TYPE_F32 && of_floats) {
        kind_ = Kind::Floats;
    } else if (result.type == NPU_TYPE_I32 && !of_floats && in_range && unscaled &&
               result.zero_point == 0) {
        kind_ = Kind::Words;
    }
}

void ResultWriter::write(Lanes* strip, std::size_t rows, const Destination& to,
                         const std::byte* scales, const std::byte* bias) const {
    if (kind_ == Kind::Floats) {
        return write_words(strip, rows, to, bias, ClampFloats(result_));
    }
    if (kind_ == Kind::Words) {
        return write_words(strip, rows, to, nullptr, ClampIntegers(result_));
    }
    for (std::uint32_t channel = 0; of_floats_ && channel < to.width; channel += kLanes) {
        Lanes* panel = strip + channel / kLanes * kStripRows;
        const __m512 addend = bias_of(bias, channel, to.width);
        for (std::size_t row = 0; row < rows; ++row) {
            store(&panel[row], Truncate{}(load(&panel[row]), addend));
        }
    }
    write_bytes(strip, rows, to, scales);
}

void ResultWriter::write_bytes(const Lanes* strip, std::size_t rows, const Destination& to,
                               const std::byte* scales) const {
    FixedScales fixed[kStripPanels];
    if (result_.rounding == NPU_ROUND_NONE) {
        return scale_to_bytes<Unscaled>(strip, rows, to, result_, fixed);
    }
    bool only_shrink = true;
    for (std::uint32_t channel = 0; channel < to.width; channel += kLanes) {
        FixedScales& panel = fixed[channel / kLanes];
        panel = scales != nullptr
                    ? FixedScales(scales + channel * sizeof(npu_scale), to.width - channel)
                    : FixedScales(result_.scale);
        only_shrink &= panel.only_shrink();
    }
    if (!only_shrink) {
        scale_to_bytes<RoundTwice>(strip, rows, to, result_, fixed);
    } else if (result_.min >= result_.zero_point) {
        scale_to_bytes<Shrink<true>>(strip, rows, to, result_, fixed);
    } else {
        scale_to_bytes<Shrink<false>>(strip, rows, to, result_, fixed);
    }
}

Sums::Sums(const Convolution& conv, Sram sram)
    : conv_(conv),
      sram_(sram),
      narrow_(conv, sram),
      writer_(conv.mac.result, is_float(conv.mac.accumulator_type)) {}

__m512i Sums::start(std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    return mac.accumulator_type == NPU_TYPE_I32 && mac.bias != NPU_SRAM_NONE
               ? load_first(sram_.at(mac.bias + channel * 4),
                            std::ptrdiff_t{conv_.output.channels} - channel)
               : __m512i{};
}

void Sums::finish(Strip& strip, std::size_t rows, std::uint32_t pixel, std::uint32_t channel,
                  std::uint32_t end) const {
    if (!writer_.is_usual()) {
        for (std::size_t p = 0; channel < end; ++p, channel += kLanes) {
            narrow_.finish(std::span(&strip[p * kStripRows], rows), pixel, channel);
        }
        return;
    }
    const npu_mac& mac = conv_.mac;
    const auto entry = [&](std::uint32_t table, std::size_t size) {
        return table != NPU_SRAM_NONE ? sram_.at(table + channel * size) : nullptr;
    };
    const std::byte* scales = entry(mac.scales, sizeof(npu_scale));
    const std::byte* bias = entry(mac.bias, sizeof(float));
    for_each_even_run(
        sram_, conv_.output, pixel, rows, [&](std::byte* to, std::size_t done, std::size_t count) {
            writer_.write(
                &strip[done], count,
                {to + channel * size_of(mac.result.type), conv_.output.pixel_stride, end - channel},
                scales, bias);
        });
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
