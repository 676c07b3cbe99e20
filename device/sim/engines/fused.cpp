// SPDX-License-Identifier: MIT
#include "device/sim/engines/fused.hpp"

#include <algorithm>

namespace npu::sim {
namespace {

// The accumulators are floats, so there are no tables of scales.
void keep_channels(Convolution& conv, std::uint32_t first, std::uint32_t count) {
    conv.output.address += first * size_of(conv.mac.result.type);
    conv.output.channels = count;
    for (__u32* table : {&conv.mac.bias, &conv.mac.partial}) {
        *table += *table != NPU_SRAM_NONE ? first * sizeof(float) : 0;
    }
}

void keep_channels(npu_cmd_chain& chain, std::uint32_t first, std::uint32_t count) {
    const Position corner{0, 0, 0, first};
    chain.extent[NPU_DIMS - 1] = count;
    chain.output.address += offset_of(chain.output.stride, corner);
    for (npu_operand& operand : chain.operand) {
        operand.block.address += offset_of(operand.block.stride, corner);
    }
}

}  // namespace

void run_streamed(const Convolution& whole, DeviceAddress weights, std::uint32_t region,
                  WeightFeed& feed, JobMemory& memory,
                  const std::function<void(const Convolution&)>& compute) {
    const npu_feature_map& output = whole.output;
    const std::uint64_t bytes = whole.panel_bytes();
    const WeightFeed::Stream stream{
        region,
        weights,
        static_cast<std::uint32_t>(npu_divide_up(output.channels, NPU_PANEL_CHANNELS)),
        bytes,
        bytes,
        1};
    const std::uint64_t work = whole.depth() * output.height * output.width * NPU_PANEL_CHANNELS;
    feed.run_in_blocks(
        stream, work, memory, [&](std::uint32_t first, std::span<const std::byte> panels) {
            const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(
                panels.size() / bytes * NPU_PANEL_CHANNELS, output.channels - first));
            Convolution part = whole;
            part.streamed = panels.data();
            keep_channels(part, first, count);
            npu_cmd_chain chain;
            if (whole.chain != nullptr) {
                chain = *whole.chain;
                keep_channels(chain, first, count);
                part.chain = &chain;
            }
            compute(part);
        });
}

}  // namespace npu::sim
