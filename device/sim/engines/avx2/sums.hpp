// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>

#include "device/sim/engines/avx2/lanes.hpp"
#include "device/sim/engines/avx2/results.hpp"
#include "device/sim/engines/convolution.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// The two ends of a MAC command's accumulators. A strip of them covers 16 channels, from
// `channel`, of consecutive output pixels in row-major order, from `pixel`.
class Sums {
public:
    Sums(const Convolution& conv, Sram sram);

    // What each pixel starts from, partial sums apart. An int32 wraps, so its bias can come first.
    Lanes start(std::uint32_t channel) const;
    // What the pixels of a strip start from, in a command that has partial sums.
    void resume(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const;
    // Writes the outputs, and spoils the strip.
    void finish(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const;
    // The same for sums of products alone, in a command with 64-bit accumulators.
    void finish(std::span<const WideLanes> strip, std::uint32_t pixel, std::uint32_t channel) const;

private:
    Lanes bias(std::uint32_t channel) const;

    const Convolution& conv_;
    Sram sram_;
    bool floats_;
    ResultWriter writer_;
};

}  // namespace npu::sim::avx2
NPU_AVX2_END
