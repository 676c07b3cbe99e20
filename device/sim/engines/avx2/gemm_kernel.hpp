// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>

#include "device/sim/engines/avx2/lanes.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// Rows multiplied at once: 12 accumulators, the panel's two vectors and two more fill the
// registers.
inline constexpr std::size_t kTileRows = 6;

// Rows of factors, and a panel of 64 bytes a step.
struct Product {
    const std::byte* rows;
    std::size_t pitch;
    const std::byte* panel;
    std::size_t steps;
    bool floats;
    bool half_width;  // only the first 8 lanes are wanted
};

// strip[i] = *start + rows[i] x panel, where a null `start` stands for strip[i] itself.
void multiply_strip(const Product& product, const Lanes* start, std::span<Lanes> strip);

// sums[i] = rows[i] x panel in 64 bits, by way of `strip`.
void multiply_wide_strip(Product product, std::span<Lanes> strip, std::span<WideLanes> sums);

}  // namespace npu::sim::avx2
NPU_AVX2_END
