// SPDX-License-Identifier: MIT
// What the two kinds of DEPTHWISE share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "device/sim/engines/avx512/lanes.hpp"
#include "device/sim/engines/avx512/rectangles.hpp"
#include "device/sim/engines/avx512/results.hpp"
#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/workers.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {

// The kernels take two panels of channels at a time, whose weights for a 3x3 window fit registers.
inline constexpr std::uint32_t kPairChannels = 2 * kLanes;
inline constexpr std::uint32_t kMostWindowSide = 16;

inline bool suits_pairs(const Convolution& conv) {
    return conv.output.channels == conv.input.channels && conv.mac.partial == NPU_SRAM_NONE &&
           conv.window.height <= kMostWindowSide && conv.window.width <= kMostWindowSide;
}

// Runs a command in tasks of 64 channels of a few rectangles. A Kernel has
//
//     prepare(channel, sums, weights), which fills in a Kernel::Weights for a pair of panels, and
//     sum(weights, rectangle, channel, spare, strip), which fills those two panels of a strip.
template <typename Kernel>
void run_by_pairs(const Kernel& kernel, const Convolution& conv, Sram sram, Workers& workers) {
    constexpr std::uint32_t kBlockChannels = kStripPanels * kLanes;
    constexpr std::size_t kTaskPixels = 1024;
    const npu_feature_map output = conv.output;
    const Sums sums(conv, sram);
    // The threads part the work as they do in the convolutions before and after.
    const bool by_bands = output.height * output.width >= output.channels;
    const Rectangles rectangles(output, kStripRows);
    const Parts bands(rectangles.count(),
                      kTaskPixels / (rectangles.bands.largest() * rectangles.pieces.largest()),
                      by_bands ? workers.threads() : 1);
    const std::uint32_t blocks = npu_divide_up(output.channels, kBlockChannels);

    // By value, so that a helper thread can fetch all of it at once.
    workers.run(bands.count * blocks, [=](std::uint32_t task, Scratch scratch) {
        const std::uint32_t band = by_bands ? task / blocks : task % bands.count;
        const std::uint32_t channel =
            (by_bands ? task % blocks : task / bands.count) * kBlockChannels;
        const std::uint32_t end = std::min(channel + kBlockChannels, output.channels);
        const std::uint32_t pairs = npu_divide_up(end - channel, kPairChannels);
        auto& strip = *reinterpret_cast<Strip*>(scratch.data);
        auto* weights = reinterpret_cast<typename Kernel::Weights*>(&strip + 1);
        for (std::uint32_t pair = 0; pair < pairs; ++pair) {
            kernel.prepare(channel + pair * kPairChannels, sums, weights[pair]);
        }
        for (std::uint32_t i = bands.begin(band), last = bands.begin(band + 1); i < last; ++i) {
            const Rectangle rectangle = rectangles[i];
            const std::uint32_t pixel = rectangle.y * output.width + rectangle.x;
            for (std::uint32_t pair = 0; pair < pairs; ++pair) {
                kernel.sum(weights[pair], rectangle, channel + pair * kPairChannels,
                           reinterpret_cast<Lanes*>(weights + 2), &strip[2 * pair * kStripRows]);
            }
            sums.finish(strip, rectangle.pixels(), pixel, channel, end);
        }
    });
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
