// SPDX-License-Identifier: MIT
// The AVX2 engines' sixteen lanes, in one register.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx2/lanes.hpp"
#include "device/sim/engines/isa.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {

using avx2::kLanes;
using avx2::Lanes;
using avx2::round_up;

// Sums pass from a kernel to the writer in strips. A strip has a row for each of some output
// pixels and up to four panels of 16 channels: row r of panel p is strip[p * kStripRows + r].
inline constexpr std::size_t kStripRows = 72;
inline constexpr std::size_t kStripPanels = 4;
using Strip = std::array<Lanes, kStripPanels * kStripRows + 3>;  // the writer reads rows in fours

inline __m512i load(const void* from) {
    return _mm512_loadu_si512(from);
}

inline void store(void* to, __m512i value) {
    _mm512_storeu_si512(to, value);
}

inline __m512 as_floats(__m512i bits) {
    return _mm512_castsi512_ps(bits);
}

inline __m512i as_bits(__m512 floats) {
    return _mm512_castps_si512(floats);
}

// A mask of the first `count` elements of a vector: none if it is negative, and at most all.
inline std::uint64_t first(std::ptrdiff_t count) {
    return count >= 64 ? ~0ULL : (1ULL << std::max<std::ptrdiff_t>(count, 0)) - 1;
}

// Reads no more than `count` 32-bit elements, and gives zero for the others.
inline __m512i load_first(const std::byte* from, std::ptrdiff_t count) {
    return _mm512_maskz_loadu_epi32(first(count), from);
}

// The 64 bytes index(0), index(1), ..., for a permutation.
template <typename Index>
consteval std::array<std::uint8_t, 64> byte_order(Index index) {
    std::array<std::uint8_t, 64> order{};
    for (unsigned i = 0; i < order.size(); ++i) {
        order[i] = index(i);
    }
    return order;
}

// Adds to each lane one fp32 product, or four of an unsigned input byte and a signed weight byte.
// With intrinsics, gcc copies each accumulator from register to register at every step.
template <bool Floats>
[[gnu::always_inline]] inline __m512i multiply_add(__m512i sum, __m512i input, __m512i weights) {
    if constexpr (Floats) {  // NOLINT(bugprone-branch-clone): it does not read assembly
        asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(input), "v"(weights));
    } else {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(input), "v"(weights));
    }
    return sum;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
