// SPDX-License-Identifier: MIT
#include "device/sim/engines/stream_matmul.hpp"

#include <algorithm>

namespace npu::sim {

void StreamEngine::run(const npu_cmd_stream_matmul& command, JobMemory& memory,
                       DeviceAddress region) {
    const Convolution conv(command);
    if (steps_.widen_input != nullptr) {
        const std::size_t room = std::size_t{command.m} * command.k + StreamSteps::kSlack;
        input_.resize(std::max(input_.size(), room));
        steps_.widen_input(conv, sram_, input_.data());
    }

    const npu_weights& weights = command.mac.weights;
    const WeightFeed::Stream stream{.region = command.region,
                                    .address = region + command.weights,
                                    .runs = command.n,
                                    .run_bytes = std::uint64_t{command.k} * size_of(weights.type),
                                    .stride = weights.stride,
                                    .runs_in_panel = NPU_PANEL_CHANNELS};
    feed_.run(stream, command.m, command.k, memory,
              [&](std::uint32_t channel, const std::byte* panel) {
                  steps_.multiply({conv, sram_, input_.data(), panel, channel});
              });
}

}  // namespace npu::sim
