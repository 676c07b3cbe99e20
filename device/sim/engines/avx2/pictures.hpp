// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "device/sim/engines/avx2/lanes.hpp"
#include "device/sim/engines/avx2/results.hpp"
#include "device/sim/engines/workers.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

// Output pixels that follow each other in a row.
struct Segment {
    static constexpr std::uint32_t kLongest = 64;

    std::uint32_t y;
    std::uint32_t x;
    std::uint32_t count;
};

// Calls body(segment) for all of a feature map, on any thread. `taps` are read for each element.
template <typename Body>
void for_each_segment(Workers& workers, const npu_feature_map& output, std::uint64_t taps,
                      const Body& body) {
    constexpr std::uint64_t kTaskTaps = 64 << 10;
    workers.split(output.height * output.width,
                  kTaskTaps / (round_up(output.channels, kLanes) * taps),
                  [&](std::uint32_t pixel, std::uint32_t end) {
                      while (pixel < end) {
                          const std::uint32_t x = pixel % output.width;
                          const std::uint32_t count =
                              std::min({end - pixel, output.width - x, Segment::kLongest});
                          body(Segment{pixel / output.width, x, count});
                          pixel += count;
                      }
                  });
}

// Writes a segment, where fill(strip, channel) computes 16 channels of each of its pixels.
template <typename Fill>
void write_segment(Sram sram, const npu_feature_map& output, std::uint32_t element_size,
                   const ResultWriter& writer, Segment segment, const Fill& fill) {
    Lanes buffer[Segment::kLongest];
    const std::span<Lanes> strip(buffer, segment.count);
    std::byte* first = sram.pixel(output, segment.y, segment.x);
    for (std::uint32_t channel = 0; channel < output.channels; channel += kLanes) {
        fill(strip, channel);
        writer.write(strip, {first + channel * element_size, output.pixel_stride,
                             std::min(output.channels - channel, kLanes)});
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
