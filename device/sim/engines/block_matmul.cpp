// SPDX-License-Identifier: MIT
#include "device/sim/engines/block_matmul.hpp"

#include <algorithm>

namespace npu::sim {
namespace {

constexpr std::uint32_t kTaskSlices = 1024;

}  // namespace

void BlockEngine::run(const npu_cmd_block_matmul& command, JobMemory& memory,
                      DeviceAddress region) {
    quantize_input(command);

    const WeightFeed::Stream stream{
        .region = command.region,
        .address = region + command.weights,
        .runs = static_cast<std::uint32_t>(npu_divide_up(command.n, NPU_PANEL_CHANNELS)),
        .run_bytes = npu_panel_bytes(command.format, command.k),
        .stride = command.panel_stride,
        .runs_in_panel = 1};
    feed_.run(
        stream, command.m, command.k, memory, [&](std::uint32_t channel, const std::byte* weights) {
            steps_.multiply({command, input_.data(), weights,
                             sram_.at(command.output + channel * sizeof(float)),
                             std::min<std::uint32_t>(NPU_PANEL_CHANNELS, command.n - channel)});
        });
}

void BlockEngine::quantize_input(const npu_cmd_block_matmul& command) {
    constexpr std::uint32_t kBand = PanelProduct::kBand;
    const std::uint32_t slices = command.k / NPU_SLICE;
    const std::uint32_t bands = npu_divide_up(command.m, kBand);
    input_.resize(std::max<std::size_t>(input_.size(), bands * kBand * slices));
    const std::uint64_t grain = npu_divide_up(kTaskSlices, kBand * slices) * kBand;
    workers_.split(command.m, grain, [&](std::uint32_t begin, std::uint32_t end) {
        for (std::uint32_t row = begin; row < end; ++row) {
            const std::byte* from =
                sram_.at(command.input + std::uint64_t{row} * command.input_stride);
            InputSlice* to = &input_[PanelProduct::first_slice(row, command.k)];
            for (std::size_t s = 0; s < slices; ++s) {
                steps_.quantize(from + s * NPU_SLICE * sizeof(float), command.format,
                                to[s * kBand]);
            }
        }
    });
}

}  // namespace npu::sim
