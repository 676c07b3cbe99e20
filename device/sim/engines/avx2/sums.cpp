// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/sums.hpp"

#include <algorithm>

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

Sums::Sums(const Convolution& conv, Sram sram)
    : conv_(conv),
      sram_(sram),
      floats_(is_float(conv.mac.accumulator_type)),
      writer_(conv.mac.result, floats_) {}

Lanes Sums::bias(std::uint32_t channel) const {
    const std::byte* table = sram_.at(conv_.mac.bias);
    return load16<NPU_TYPE_I32>(table + channel * 4, table + conv_.output.channels * 4);
}

Lanes Sums::start(std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    return mac.accumulator_type == NPU_TYPE_I32 && mac.bias != NPU_SRAM_NONE ? bias(channel)
                                                                             : Lanes{};
}

void Sums::resume(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const {
    const Lanes first = start(channel);
    const std::size_t stride = conv_.output.channels * 4;
    const std::byte* row = sram_.at(conv_.mac.partial + pixel * stride);
    for (Lanes& lanes : strip) {
        lanes = load16<NPU_TYPE_I32>(row + channel * 4, row + stride);
        for (int h = 0; h < 2; ++h) {
            lanes.half[h] = _mm256_add_epi32(lanes.half[h], first.half[h]);
        }
        row += stride;
    }
}

void Sums::finish(std::span<Lanes> strip, std::uint32_t pixel, std::uint32_t channel) const {
    const npu_mac& mac = conv_.mac;
    const npu_feature_map& output = conv_.output;
    if (floats_ && mac.bias != NPU_SRAM_NONE) {
        const Lanes last = bias(channel);
        for (Lanes& lanes : strip) {
            for (int h = 0; h < 2; ++h) {
                lanes.half[h] = as_bits(as_floats(lanes.half[h]) + as_floats(last.half[h]));
            }
        }
    }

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

    for_each_even_run(
        sram_, output, pixel, strip.size(),
        [&](std::byte* first, std::size_t done, std::size_t count) {
            first += channel * size_of(mac.result.type);
            writer_.write(strip.subspan(done, count), {first, output.pixel_stride, width}, scales);
        });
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
                sum = add(sum, sram_.entry<std::int64_t>(mac.partial, pixel * output.channels + n));
            }
            if (mac.bias != NPU_SRAM_NONE) {
                sum = add(sum, sram_.entry<std::int64_t>(mac.bias, n));
            }
            write_result(to + n * size_of(mac.result.type), mac.result, conv_.scale(sram_, n), sum);
        }
        ++pixel;
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
