// SPDX-License-Identifier: MIT
// Transposition of 32-bit elements in registers.
#pragma once

#include "device/sim/engines/avx2/lanes.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// Four rows of four, in each 128 bits apart.
[[gnu::always_inline]] inline void transpose_halves(__m256i* rows) {
    const __m256i a = _mm256_unpacklo_epi32(rows[0], rows[1]);
    const __m256i b = _mm256_unpackhi_epi32(rows[0], rows[1]);
    const __m256i c = _mm256_unpacklo_epi32(rows[2], rows[3]);
    const __m256i d = _mm256_unpackhi_epi32(rows[2], rows[3]);
    rows[0] = _mm256_unpacklo_epi64(a, c);
    rows[1] = _mm256_unpackhi_epi64(a, c);
    rows[2] = _mm256_unpacklo_epi64(b, d);
    rows[3] = _mm256_unpackhi_epi64(b, d);
}

[[gnu::always_inline]] inline void transpose(__m256i (&rows)[8]) {
    transpose_halves(rows);
    transpose_halves(rows + 4);
    for (int i = 0; i < 4; ++i) {
        const __m256i low = _mm256_permute2x128_si256(rows[i], rows[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2x128_si256(rows[i], rows[i + 4], 0x31);
        rows[i] = low;
    }
}

// Four elements from each of eight rows in memory, as four columns.
[[gnu::always_inline]] inline void load_columns(const std::byte* from, std::size_t stride,
                                                __m256i (&columns)[4]) {
    NPU_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
        columns[i] = _mm256_set_m128i(load128(from + (i + 4) * stride), load128(from + i * stride));
    }
    transpose_halves(columns);
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
