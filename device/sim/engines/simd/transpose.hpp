// SPDX-License-Identifier: MIT
// Transposition of 32-bit elements in registers.
#pragma once

#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// The four words of row(first), then those of row(first + 4), and so on to fill a vector.
template <typename D, typename Row>
HWY_INLINE hn::Vec<D> every_fourth_row(D d, std::size_t first, const Row& row) {
    if constexpr (hn::MaxLanes(D()) == 4) {
        return row(first);
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, every_fourth_row(half, first + hn::Lanes(half), row),
                           every_fourth_row(half, first, row));
    }
}

// Four words from each of as many rows as the tag has lanes, as four columns.
template <typename D, typename Row>
HWY_INLINE void take_columns(D d, hn::Vec<D> (&columns)[4], const Row& row) {
    NPU_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
        columns[i] = every_fourth_row(d, i, row);
    }
    const hn::RepartitionToWide<D> wide;
    const auto a = hn::BitCast(wide, hn::InterleaveLower(d, columns[0], columns[1]));
    const auto b = hn::BitCast(wide, hn::InterleaveUpper(d, columns[0], columns[1]));
    const auto c = hn::BitCast(wide, hn::InterleaveLower(d, columns[2], columns[3]));
    const auto e = hn::BitCast(wide, hn::InterleaveUpper(d, columns[2], columns[3]));
    columns[0] = hn::BitCast(d, hn::InterleaveLower(wide, a, c));
    columns[1] = hn::BitCast(d, hn::InterleaveUpper(wide, a, c));
    columns[2] = hn::BitCast(d, hn::InterleaveLower(wide, b, e));
    columns[3] = hn::BitCast(d, hn::InterleaveUpper(wide, b, e));
}

template <typename D>
HWY_INLINE void load_columns(D d, const std::byte* from, std::size_t stride,
                             hn::Vec<D> (&columns)[4]) {
    take_columns(d, columns, [=](std::size_t row) {
        return load(hn::Full128<std::int32_t>(), from + row * stride);
    });
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
