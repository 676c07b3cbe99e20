// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx512/lanes.hpp"

namespace npu::sim::avx512 {

// Rows of an input, times up to four panels of weights. A step takes four bytes of each row, which
// are four integers or one float, and 64 of each panel. Where a step lies in a row comes from a
// table, so a row can be a convolution's window as it lies in the picture.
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
};

void multiply_strip(Product product, bool floats, std::size_t rows, std::size_t panels,
                    Strip& strip);

}  // namespace npu::sim::avx512
