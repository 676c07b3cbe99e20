// SPDX-License-Identifier: MIT
// Weights as panels of factors: one Lanes for each step, with 16 output channels side by side.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/factors.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Panels are written in blocks of this many steps, of which the spare ones are never read.
inline constexpr std::size_t kStepBlock = 8;

// The factors are pairs or floats. After an odd number, the last pair ends in rubbish.
void widen_panel(const Convolution& conv, Sram sram, std::uint32_t batch, std::uint32_t panel,
                 Lanes* to);

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
