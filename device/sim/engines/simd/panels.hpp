// SPDX-License-Identifier: MIT
// Weights as panels: one Lanes for each step, with 16 output channels side by side.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/engines/simd/windows.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Packed weights of the multipliers' own type are read where they lie. Others are converted into a
// buffer.
class Panels {
public:
    Panels(const Convolution& conv, Sram sram, const Runs& runs);

    std::size_t stride() const { return stride_; }
    // The size of a buffer for `count` panels.
    std::size_t buffer_bytes(std::size_t count) const;

    // Gives the first of `count` panels of one batch's weights, from `panel`. Adds to each of
    // `starts` what the input's zero point adds to that panel's sums.
    const std::byte* prepare(std::uint32_t batch, std::uint32_t panel, std::size_t count,
                             std::byte* buffer, Lanes* starts) const;

private:
    void rearrange(std::uint32_t batch, std::uint32_t panel, Lanes* spare, Lanes* to) const;
    void correct(const std::byte* panel, Lanes& start) const;

    const Convolution& conv_;
    Sram sram_;
    Runs runs_;
    Factors factors_;
    QuadOffsets offsets_;
    bool in_place_;
    bool rearranges_;  // widening alone does not make a panel
    std::size_t stride_;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
