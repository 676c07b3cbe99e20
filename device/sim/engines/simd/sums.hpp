// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/engines/simd/results.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Sums pass from a kernel to the writer in strips. A strip has a row for each of some output
// pixels, and as many panels of 16 channels as a kernel takes: row r of panel p is strip[p *
// kStripRows + r].
inline constexpr std::size_t kStripRows = 72;
inline constexpr std::size_t kStripPanels = kIsAvx512 ? 4 : 1;
using Strip = std::array<Lanes, kStripPanels * kStripRows>;

// The two ends of a MAC command's accumulators. A span of them covers 16 channels, from
// `channel`, of consecutive output pixels in row-major order, from `pixel`.
class Sums {
public:
    Sums(const Convolution& conv, Sram sram);

    // What each pixel starts from, partial sums apart. An int32 wraps, so its bias can come first.
    Lanes start(std::uint32_t channel) const;
    Lanes bias(std::uint32_t channel) const;
    // What the pixels of a strip start from, in a command that has partial sums.
    void resume(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const;
    // Writes the outputs, and spoils the strip.
    void finish(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const;
    // The same for the panels of a strip, up to channel `end`.
    void finish(Strip& strip, std::size_t rows, std::uint32_t pixel, std::uint32_t channel,
                std::uint32_t end) const;
    // The same for sums of products alone, in a command with 64-bit accumulators.
    void finish(std::span<const WideLanes> strip, std::uint32_t pixel, std::uint32_t channel) const;

private:
    Convolution conv_;
    Sram sram_;
    bool floats_;
    ResultWriter writer_;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
