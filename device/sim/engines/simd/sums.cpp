// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/sums.hpp"

#include <algorithm>
#include "device/sim/engines/simd/elements.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

Sums::Sums(const Convolution& conv, Sram sram)
    : conv_(conv),
      sram_(sram),
      floats_(is_float(conv.mac.accumulator_type)),
      writer_(conv.mac.result, floats_) {}

Lanes Sums::bias(std::uint32_t channel) const {
    if (conv_.mac.bias == NPU_SRAM_NONE) {
        return spread(std::bit_cast<std::int32_t>(-0.0F));  // which changes no float
    }
    const std::byte* table = sram_.at(conv_.mac.bias);
    return load16<NPU_TYPE_I32>(table + channel * 4, table + conv_.output.channels * 4);
}

Lanes Sums::start(std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    return mac.accumulator_type == NPU_TYPE_I32 && mac.bias != NPU_SRAM_NONE ? bias(channel)
                                                                             : spread(0);
}

void Sums::resume(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const {
    const Lanes first = start(channel);
    for (Lanes& lanes : strip) {
        const std::byte* row = conv_.partial_sums(sram_, pixel++);
        lanes = load16<NPU_TYPE_I32>(row + channel * 4, row + conv_.output.channels * 4);
        for (std::size_t p = 0; p < kParts; ++p) {
            lanes.part[p] = hn::Add(lanes.part[p], first.part[p]);
        }
    }
}

void Sums::finish(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    const npu_feature_map& output = conv_.output;
    const bool adds = floats_ && mac.bias != NPU_SRAM_NONE;
    const Lanes last = adds ? bias(channel) : spread(0);
    const std::uint32_t width = std::min(output.channels - channel, kLanes);
    LaneScales last_scales;
    const std::byte* scales = nullptr;
    if (mac.scales != NPU_SRAM_NONE) {
        scales = sram_.at(mac.scales + channel * sizeof(npu_scale));
        if (width < kLanes) {
            last_scales.fill(read<npu_scale>(scales));
            std::memcpy(last_scales.data(), scales, width * sizeof(npu_scale));
            scales = reinterpret_cast<const std::byte*>(last_scales.data());
        }
    }

    for_each_even_run(sram_, output, pixel, strip.size(),
                      [&](std::byte* first, std::size_t done, std::size_t count) {
                          first += channel * size_of(mac.result.type);
                          writer_.write(strip.subspan(done, count),
                                        {first, output.pixel_stride, width}, scales,
                                        adds ? &last : nullptr);
                      });
}

void Sums::finish(Strip& strip, std::size_t rows, std::uint32_t pixel, std::uint32_t channel,
                  std::uint32_t end) const {
    for (Lanes* panel = strip.data(); channel < end; panel += kStripRows, channel += kLanes) {
        finish(std::span(panel, rows), pixel, channel);
    }
}

void Sums::finish(std::span<const WideLanes> strip, std::uint32_t pixel,
                  std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    const npu_feature_map& output = conv_.output;
    const std::uint32_t end = std::min(channel + kLanes, output.channels);
    for (const WideLanes& sums : strip) {
        std::byte* to = sram_.pixel(output, pixel / output.width, pixel % output.width);
        for (std::uint32_t n = channel; n < end; ++n) {
            std::int64_t sum = sums[n - channel];
            if (mac.partial != NPU_SRAM_NONE) {
                sum =
                    add(sum, read<std::int64_t>(conv_.partial_sums(sram_, pixel) + n * sizeof sum));
            }
            if (mac.bias != NPU_SRAM_NONE) {
                sum = add(sum, sram_.entry<std::int64_t>(mac.bias, n));
            }
            write_result(to + n * size_of(mac.result.type), mac.result, conv_.scale(sram_, n), sum);
        }
        ++pixel;
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
