// SPDX-License-Identifier: MIT
// The element-wise functions on arrays.
#pragma once

#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Rows of groups of 16 values of the compute type. A step of 0 repeats a group, or a row.
struct Source {
    const std::byte* data;
    std::ptrdiff_t step;
    std::ptrdiff_t row_step;
};

struct Groups {
    std::uint32_t rows;
    std::uint32_t in_a_row;
};

// The results overlap no source. A source that the function does not take is not read.
using FunctionLoop = void (*)(const Source& a, const Source& b, const Source& c, Groups groups,
                              std::byte* results);

// The compute type is I32 or F32, and has the function.
FunctionLoop find_loop(unsigned function, ElementType compute_type);

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
