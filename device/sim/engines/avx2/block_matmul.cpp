// SPDX-License-Identifier: MIT
// BLOCK_MATMUL, on half a panel at a time. vpmaddubsw gives 16-bit sums, which are widened only as
// often as the codes' size demands.
#include "device/sim/engines/block_matmul.hpp"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

constexpr unsigned kHalfPanel = NPU_PANEL_CHANNELS / 2;
// How far ahead the weights are asked for. The host's own prefetcher stops at each page.
constexpr std::ptrdiff_t kPrefetchBytes = 2048;

[[gnu::always_inline]] inline __m256i load_row(const std::byte* rows, int number) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(rows + number * NPU_CODE_ROW_BYTES));
}

// Lane j of a slice's codes, a byte each. Those of 8 bits come less 128, as signed bytes.
template <unsigned Bits>
[[gnu::always_inline]] inline __m256i unpack(const std::byte* rows, int j) {
    if constexpr (Bits == 8) {
        return load_row(rows, j) ^ _mm256_set1_epi8(-128);
    }
    __m256i codes = _mm256_srli_epi16(load_row(rows, j % 4), 4 * (j / 4)) & _mm256_set1_epi8(15);
    if constexpr (Bits == 5) {
        codes |=
            _mm256_slli_epi16(_mm256_srli_epi16(load_row(rows, 4), j) & _mm256_set1_epi8(1), 4);
    } else if constexpr (Bits == 6) {
        const __m256i high = _mm256_srli_epi16(load_row(rows, 4 + j / 4), 2 * (j % 4));
        codes |= _mm256_slli_epi16(high & _mm256_set1_epi8(3), 4);
    }
    return codes;
}

[[gnu::always_inline]] inline __m256 scaled(const std::byte* halves, const std::byte* multipliers) {
    const __m256 values =
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves)));
    if (multipliers == nullptr) {
        return values;
    }
    const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(multipliers));
    return values * _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes));
}

// The sum of a block's input codes.
[[gnu::always_inline]] inline std::int32_t sum_of(const std::int8_t* codes, unsigned count) {
    std::int32_t sum = 0;
    for (unsigned i = 0; i < count; ++i) {
        sum += codes[i];
    }
    return sum;
}

// For each row, one block's sum of products of codes, less the weights' zero.
template <unsigned Bits, unsigned Block, unsigned Rows>
[[gnu::always_inline]] inline void dot_block(const std::byte* rows, const InputSlice* input,
                                             int block, bool offsets, __m256i (&dots)[Rows]) {
    constexpr int kLanes = Block / NPU_LANE_BYTES;
    constexpr int kLanesIn16Bits = std::min(Bits == 8 ? 1 : 128 >> Bits, kLanes);
    __m256i narrow[Rows];
#pragma GCC unroll 4
    for (unsigned r = 0; r < Rows; ++r) {
        dots[r] = _mm256_set1_epi32(Bits != 8 ? input[r].start[block]
                                    : offsets ? 128 * sum_of(&input[r].codes[block * Block], Block)
                                              : 0);
    }
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) {
        const int j = block * kLanes + lane;
        const __m256i codes = unpack<Bits>(rows, j);
        const __m256i magnitudes = Bits == 8 ? _mm256_abs_epi8(codes) : codes;
#pragma GCC unroll 4
        for (unsigned r = 0; r < Rows; ++r) {
            const __m256i four = _mm256_set1_epi32(
                read<std::int32_t>(reinterpret_cast<const std::byte*>(&input[r].codes[4 * j])));
            const __m256i pairs =
                _mm256_maddubs_epi16(magnitudes, Bits == 8 ? _mm256_sign_epi8(four, codes) : four);
            narrow[r] = lane % kLanesIn16Bits == 0 ? pairs : _mm256_add_epi16(narrow[r], pairs);
            if ((lane + 1) % kLanesIn16Bits == 0) {
                dots[r] =
                    _mm256_add_epi32(dots[r], _mm256_madd_epi16(narrow[r], _mm256_set1_epi16(1)));
            }
            // Keeps gcc from putting off the additions, and spilling their terms meanwhile.
            if constexpr (Bits == 8) {
                asm("" : "+x"(dots[r]));
            } else {
                asm("" : "+x"(narrow[r]));
            }
        }
    }
}

template <unsigned Bits, unsigned Block, unsigned Rows>
void multiply_half(const PanelProduct& product, std::uint32_t first_row, unsigned first_channel) {
    const npu_block_format format = product.command.format;
    const std::uint32_t multiplier_bytes = npu_multiplier_bytes(format);
    const __m256i used =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(product.channels - first_channel)),
                           _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    const auto output = [&](unsigned r) {
        return reinterpret_cast<float*>(product.output_of(first_row + r)) + first_channel;
    };
    __m256 sums[Rows];
#pragma GCC unroll 4
    for (unsigned r = 0; r < Rows; ++r) {
        sums[r] = product.command.accumulate != 0 ? _mm256_maskload_ps(output(r), used)
                                                  : _mm256_setzero_ps();
    }

    const InputSlice* input = product.slices_of(first_row);
    const std::byte* at = product.weights;
    const std::byte* scales = nullptr;
    for (std::uint32_t k = 0; k < product.command.k; k += NPU_SLICE, input += PanelProduct::kBand) {
        if ((k & (format.group - 1)) == 0) {
            scales = at + 2 * first_channel;
            at += npu_group_head_bytes(format);
        }
        if (first_row == 0 && first_channel == 0) {
#pragma GCC unroll 9
            for (unsigned line = 0; line <= Bits; ++line) {
                __builtin_prefetch(at + kPrefetchBytes + line * kCacheLine);
            }
        }
        const std::byte* head = at + first_channel;
        at += NPU_SLICE / Block * multiplier_bytes;
#pragma GCC unroll 2
        for (unsigned block = 0; block < NPU_SLICE / Block; ++block, head += multiplier_bytes) {
            __m256i dots[Rows];
            dot_block<Bits, Block>(at + first_channel * NPU_LANE_BYTES, input, block,
                                   format.offsets != 0, dots);
            const __m256 scale = scaled(scales, multiplier_bytes != 0 ? head : nullptr);
#pragma GCC unroll 4
            for (unsigned r = 0; r < Rows; ++r) {
                sums[r] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots[r]),
                                          scale * _mm256_set1_ps(input[r].scale), sums[r]);
            }
            if (format.offsets != 0) {
                const __m256 offset =
                    scaled(scales + NPU_SCALE_ROW_BYTES,
                           multiplier_bytes != 0 ? head + NPU_PANEL_CHANNELS : nullptr);
#pragma GCC unroll 4
                for (unsigned r = 0; r < Rows; ++r) {
                    sums[r] =
                        _mm256_fmadd_ps(offset, _mm256_set1_ps(input[r].total[block]), sums[r]);
                }
            }
        }
        at += Bits * NPU_CODE_ROW_BYTES;
    }

#pragma GCC unroll 4
    for (unsigned r = 0; r < Rows; ++r) {
        const __m256 results =
            _mm256_blendv_ps(sums[r], _mm256_castsi256_ps(_mm256_set1_epi32(kNanBits)),
                             _mm256_cmp_ps(sums[r], sums[r], _CMP_UNORD_Q));
        // A masked store is very slow on some hosts.
        if (product.channels >= first_channel + kHalfPanel) {
            _mm256_storeu_ps(output(r), results);
        } else {
            _mm256_maskstore_ps(output(r), used, results);
        }
    }
}

template <unsigned Bits, unsigned Block>
void multiply_panel(const PanelProduct& product) {
    constexpr unsigned kRows = PanelProduct::kBand / 2;
    for (std::uint32_t row = 0; row < product.command.m;) {
        const bool several = row + kRows <= product.command.m;
        for (unsigned channel = 0; channel < product.channels; channel += kHalfPanel) {
            several ? multiply_half<Bits, Block, kRows>(product, row, channel)
                    : multiply_half<Bits, Block, 1>(product, row, channel);
        }
        row += several ? kRows : 1;
    }
}

}  // namespace

void quantize(const std::byte* values, npu_block_format format, InputSlice& slice) {
    __m256 eights[4];
    __m256i most = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) {
        eights[i] = _mm256_loadu_ps(reinterpret_cast<const float*>(values) + 8 * i);
        most =
            _mm256_max_epi32(most, _mm256_castps_si256(eights[i]) & _mm256_set1_epi32(INT32_MAX));
    }
    most = _mm256_max_epi32(most, _mm256_permute2x128_si256(most, most, 1));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, 0x4e));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, 0xb1));
    const auto largest = std::bit_cast<float>(_mm256_cvtsi256_si32(most));
    const float inverse = 127 / largest;
    if (!std::isfinite(largest) || !std::isfinite(inverse)) {
        return scalar::quantize(values, format, slice);
    }

    __m256i steps[4];
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) {
        steps[i] = _mm256_cvtps_epi32(eights[i] * _mm256_set1_ps(inverse));
    }
    const __m256i codes =
        _mm256_permutevar8x32_epi32(_mm256_packs_epi16(_mm256_packs_epi32(steps[0], steps[1]),
                                                       _mm256_packs_epi32(steps[2], steps[3])),
                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(slice.codes.data()), codes);

    // vpsadbw adds unsigned bytes, so each code gains 128.
    __m256i parts = _mm256_sad_epu8(codes ^ _mm256_set1_epi8(-128), _mm256_setzero_si256());
    parts = _mm256_add_epi32(parts, _mm256_shuffle_epi32(parts, 0x4e));
    const std::int32_t front = _mm256_extract_epi32(parts, 0) - 16 * 128;
    const std::int32_t back = _mm256_extract_epi32(parts, 4) - 16 * 128;
    const std::int32_t first = format.block == NPU_SLICE ? front + back : front;
    slice.scale = largest / 127;
    slice.start = {-npu_code_zero(format) * first, -npu_code_zero(format) * back};
    slice.total = {slice.scale * static_cast<float>(first), slice.scale * static_cast<float>(back)};
}

void multiply_panel(const PanelProduct& product) {
    using Kernel = void (*)(const PanelProduct&);
    static constexpr Kernel kKernels[][2] = {{multiply_panel<4, 16>, multiply_panel<4, 32>},
                                             {multiply_panel<5, 16>, multiply_panel<5, 32>},
                                             {multiply_panel<6, 16>, multiply_panel<6, 32>},
                                             {multiply_panel<8, 16>, multiply_panel<8, 32>}};
    const npu_block_format format = product.command.format;
    kKernels[std::min(format.bits - 4, 3)][format.block / NPU_SLICE](product);
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
