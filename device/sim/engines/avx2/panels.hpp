// SPDX-License-Identifier: MIT
// Weights as panels of factors: one Lanes for each step, with 16 output channels side by side.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx2/factors.hpp"
#include "device/sim/engines/convolution.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// Panels are written in blocks of this many steps, of which the spare ones are never read.
inline constexpr std::size_t kStepBlock = 8;

// Whether the weights already lie in SRAM as widen_panel would write them.
inline bool weights_are_factors(const npu_mac& mac) {
    return mac.weights.layout == NPU_WEIGHTS_PACKED &&
           mac.weights.type == (is_float(mac.input_type) ? NPU_TYPE_F32 : NPU_TYPE_I16);
}

void widen_panel(const Convolution& conv, Sram sram, std::uint32_t batch, std::uint32_t panel,
                 Lanes* to);

}  // namespace npu::sim::avx2
NPU_AVX2_END
