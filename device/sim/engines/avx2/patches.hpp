// SPDX-License-Identifier: MIT
// A convolution's input as the left operand of a matrix product.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx2/factors.hpp"
#include "device/sim/engines/convolution.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// The bytes from one row of factors to the next.
std::size_t patch_pitch(const Convolution& conv);

// Writes the window of each of `count` output pixels as a row of factors, padded with zero to whole
// steps.
void widen_patches(const Convolution& conv, Sram sram, std::uint32_t pixel, std::uint32_t count,
                   std::byte* to);

}  // namespace npu::sim::avx2
NPU_AVX2_END
