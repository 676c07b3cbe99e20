// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/engines/simd/sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Where sums of floats go straight from the registers, as fp32.
struct FloatOutput {
    std::byte* first;
    std::size_t stride;        // between rows
    std::uint32_t last_lanes;  // of the last vector; all of them, but with AVX-512
    const Lanes* bias;         // for each panel
    const npu_result* result;
};

// Memory that a kernel asks for as it goes, so many bytes at each step.
struct Prefetch {
    std::uintptr_t next;
    std::size_t step;
};

// Rows of an input, times the panels of a strip. A step takes four bytes of each row, and 64 of
// each panel. Where a step lies in a row comes from a table, so a row can be a convolution's window
// as it lies in the picture.
struct Product {
    const std::byte* const* rows;
    const std::uint32_t* offsets;  // of each step from the start of a row
    std::size_t steps;
    const std::byte* panels;
    std::size_t panel_stride;
    // A sum starts at its panel's start plus its row's. Without the former it goes on from the
    // strip.
    const Lanes* panel_starts;
    const std::int32_t* row_starts;
    const FloatOutput* output;  // or null, for the strip
    Prefetch* prefetch;
};

// The rows that a kernel takes at once, for a whole strip.
inline constexpr std::size_t kTileRows = 6;

// Only the vectors that hold the first `channels` are computed.
void multiply_strip(Product product, Factors factors, std::size_t rows, std::size_t channels,
                    Strip& strip);

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
