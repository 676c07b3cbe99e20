// SPDX-License-Identifier: MIT
// BLOCK_MATMUL. A register holds a lane of each of a panel's channels, so vpdpbusd takes four
// values of k for all of them, and no sum crosses lanes.
#include "device/sim/engines/block_matmul.hpp"

#include <immintrin.h>

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

// How far ahead the weights are asked for. The host's own prefetcher stops at each page.
constexpr std::ptrdiff_t kPrefetchBytes = 2048;
// gcc 12 warns of its own unmasked conversions.
constexpr __mmask16 kAll = 0xffff;

// Lane j of a slice's codes, a byte each.
template <unsigned Bits>
[[gnu::always_inline]] inline __m512i codes_of(const std::byte* rows, int j) {
    const auto row = [rows](int number) { return rows + number * NPU_CODE_ROW_BYTES; };
    if constexpr (Bits == 8) {
        return _mm512_loadu_si512(row(j));
    }
    const __m512i low = _mm512_and_si512(
        _mm512_srli_epi16(_mm512_loadu_si512(row(j % 4)), 4 * (j / 4)), _mm512_set1_epi8(15));
    if constexpr (Bits == 4) {
        return low;
    }
    const __m512i high = _mm512_loadu_si512(row(Bits == 5 ? 4 : 4 + j / 4));
    const int at = Bits == 5 ? j : 2 * (j % 4);
    const __m512i moved =
        at < 4 ? _mm512_slli_epi16(high, 4 - at) : _mm512_srli_epi16(high, at - 4);
    constexpr int kAOrBAndC = 0xf8;
    return _mm512_ternarylogic_epi32(low, moved, _mm512_set1_epi8(Bits == 5 ? 0x10 : 0x30),
                                     kAOrBAndC);
}

// A block's scales or offsets. Without multipliers, they are the group's.
[[gnu::always_inline]] inline __m512 factors(const std::byte* shared, const std::byte* multipliers,
                                             bool multiplied) {
    const __m512 values =
        _mm512_maskz_cvtph_ps(kAll, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(shared)));
    if (!multiplied) {
        return values;
    }
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(multipliers));
    return values * _mm512_maskz_cvtepi32_ps(kAll, _mm512_maskz_cvtepi8_epi32(kAll, bytes));
}

template <unsigned Bits, unsigned Block, unsigned Rows>
void multiply_rows(const PanelProduct& product, std::uint32_t first_row) {
    constexpr int kLanes = Block / NPU_LANE_BYTES;
    const npu_block_format format = product.command.format;
    const std::uint32_t multiplier_bytes = npu_multiplier_bytes(format);
    const auto channels = static_cast<__mmask16>((1U << product.channels) - 1);

    __m512 sums[Rows];
#pragma GCC unroll 8
    for (unsigned r = 0; r < Rows; ++r) {
        sums[r] = _mm512_maskz_loadu_ps(product.command.accumulate != 0 ? channels : 0,
                                        product.output_of(first_row + r));
    }

    const InputSlice* input = product.slices_of(first_row);
    const std::byte* next = product.weights;
    const std::byte* group = nullptr;
    for (std::uint32_t k = 0; k < product.command.k; k += NPU_SLICE) {
        if ((k & (format.group - 1)) == 0) {
            group = next;
            next += npu_group_head_bytes(format);
        }
        const std::byte* rows = next + NPU_SLICE / Block * multiplier_bytes;
        if (first_row == 0) {
#pragma GCC unroll 9
            for (unsigned line = 0; line <= Bits; ++line) {
                __builtin_prefetch(next + kPrefetchBytes + line * kCacheLine);
            }
        }
#pragma GCC unroll 2
        for (unsigned block = 0; block < NPU_SLICE / Block; ++block) {
            const std::byte* multipliers = next + block * multiplier_bytes;
            const __m512 scales = factors(group, multipliers, multiplier_bytes != 0);
            __m512i dots[Rows];
#pragma GCC unroll 8
            for (unsigned r = 0; r < Rows; ++r) {
                dots[r] = _mm512_set1_epi32(input[r].start[block]);
            }
#pragma GCC unroll 8
            for (int lane = 0; lane < kLanes; ++lane) {
                const int j = static_cast<int>(block) * kLanes + lane;
                const __m512i codes = codes_of<Bits>(rows, j);
#pragma GCC unroll 8
                for (unsigned r = 0; r < Rows; ++r) {
                    const auto* four = reinterpret_cast<const std::byte*>(&input[r].codes[4 * j]);
                    dots[r] = _mm512_dpbusd_epi32(dots[r], codes,
                                                  _mm512_set1_epi32(read<std::int32_t>(four)));
                }
            }
#pragma GCC unroll 8
            for (unsigned r = 0; r < Rows; ++r) {
                sums[r] = _mm512_fmadd_ps(_mm512_maskz_cvtepi32_ps(kAll, dots[r]),
                                          scales * _mm512_set1_ps(input[r].scale), sums[r]);
            }
            if (format.offsets != 0) {
                const __m512 offsets =
                    factors(group + NPU_SCALE_ROW_BYTES, multipliers + NPU_PANEL_CHANNELS,
                            multiplier_bytes != 0);
#pragma GCC unroll 8
                for (unsigned r = 0; r < Rows; ++r) {
                    sums[r] =
                        _mm512_fmadd_ps(offsets, _mm512_set1_ps(input[r].total[block]), sums[r]);
                }
            }
        }
        next = rows + Bits * NPU_CODE_ROW_BYTES;
        input += PanelProduct::kBand;
    }

    const __m512 nan = _mm512_castsi512_ps(_mm512_set1_epi32(kNanBits));
#pragma GCC unroll 8
    for (unsigned r = 0; r < Rows; ++r) {
        const __mmask16 is_nan = _mm512_cmp_ps_mask(sums[r], sums[r], _CMP_UNORD_Q);
        _mm512_mask_storeu_ps(product.output_of(first_row + r), channels,
                              _mm512_mask_mov_ps(sums[r], is_nan, nan));
    }
}

template <unsigned Bits, unsigned Block>
void multiply_all(const PanelProduct& product) {
    std::uint32_t row = 0;
    for (; row + PanelProduct::kBand <= product.command.m; row += PanelProduct::kBand) {
        multiply_rows<Bits, Block, PanelProduct::kBand>(product, row);
    }
    for (; row < product.command.m; ++row) {
        multiply_rows<Bits, Block, 1>(product, row);
    }
}

}  // namespace

void multiply_panel(const PanelProduct& product) {
    const bool whole = product.command.format.block == NPU_SLICE;
    switch (product.command.format.bits) {
    case 4: return whole ? multiply_all<4, 32>(product) : multiply_all<4, 16>(product);
    case 5: return whole ? multiply_all<5, 32>(product) : multiply_all<5, 16>(product);
    case 6: return whole ? multiply_all<6, 32>(product) : multiply_all<6, 16>(product);
    default: return whole ? multiply_all<8, 32>(product) : multiply_all<8, 16>(product);
    }
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
