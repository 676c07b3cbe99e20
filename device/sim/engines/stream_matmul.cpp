// SPDX-License-Identifier: MIT
#include "device/sim/engines/stream_matmul.hpp"

#include <algorithm>

namespace npu::sim {

StreamEngine::StreamEngine(Sram sram, WeightFeed& feed, [[maybe_unused]] Isa isa)
    : sram_(sram), feed_(feed) {
#ifdef __x86_64__
    // Memory sets the pace, so wider registers would gain nothing.
    if (isa != Isa::Scalar) {
        widen_input_ = avx2::widen_input;
        multiply_ = avx2::multiply_panel;
    }
#endif
}

void StreamEngine::run(const npu_cmd_stream_matmul& command, JobMemory& memory,
                       DeviceAddress region) {
    const Convolution conv(command);
    if (widen_input_ != nullptr) {
        const std::size_t room = std::size_t{command.m} * command.k + avx2::kWidenedSlack;
        input_.resize(std::max(input_.size(), room));
        widen_input_(conv, sram_, input_.data());
    }

    const npu_weights& weights = command.mac.weights;
    WeightFeed::Stream stream{.region = command.region,
                              .address = region + command.weights,
                              .runs = command.n,
                              .run_bytes = std::uint64_t{command.k} * size_of(weights.type),
                              .stride = weights.stride,
                              .runs_in_panel = NPU_PANEL_CHANNELS};
    if (weights.layout == NPU_WEIGHTS_PACKED) {
        stream.runs = npu_divide_up(command.n, NPU_PANEL_CHANNELS);
        stream.run_bytes = stream.stride = conv.panel_bytes();
        stream.runs_in_panel = 1;
    }
    feed_.run(stream, command.m, command.k, memory,
              [&](std::uint32_t channel, const std::byte* panel) {
                  multiply_({conv, sram_, input_.data(), panel, channel});
              });
}

}  // namespace npu::sim
