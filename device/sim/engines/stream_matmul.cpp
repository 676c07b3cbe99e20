// SPDX-License-Identifier: MIT
#include "device/sim/engines/stream_matmul.hpp"

#include <algorithm>
#include <cstring>

namespace npu::sim {

StreamEngine::StreamEngine(Sram sram, WeightFeed& feed, [[maybe_unused]] Isa isa)
    : sram_(sram), feed_(feed) {
#ifdef __x86_64__
    // Memory sets the pace, so wider registers would gain nothing.
    if (isa != Isa::Scalar) {
        multiply_ = avx2::multiply;
    }
#endif
}

void StreamEngine::run(const npu_cmd_stream_matmul& command, JobMemory& memory,
                       DeviceAddress region) {
    widen_input(command);

    const Convolution conv(command);
    const npu_weights& weights = command.mac.weights;
    const WeightFeed::Stream stream{.region = command.region,
                                    .address = region + command.weights,
                                    .runs = command.n,
                                    .run_bytes = std::uint64_t{command.k} * size_of(weights.type),
                                    .stride = weights.stride,
                                    .runs_in_panel = NPU_PANEL_CHANNELS};
    feed_.run(stream, command.m, command.k, memory,
              [&](std::uint32_t channel, const std::byte* panel) {
                  multiply_({conv, sram_, input_.data(), panel, channel});
              });
}

void StreamEngine::widen_input(const npu_cmd_stream_matmul& command) {
    const ElementType type = command.mac.input_type;
    input_.resize(std::max(input_.size(), std::size_t{command.m} * command.k));
    for (std::size_t row = 0; row < command.m; ++row) {
        const std::byte* from = sram_.at(command.input + row * command.input_stride);
        float* to = &input_[row * command.k];
        if (type == NPU_TYPE_F32) {
            std::memcpy(to, from, command.k * sizeof(float));
            continue;
        }
        for (std::size_t i = 0; i < command.k; ++i) {
            to[i] = read_float(from + i * size_of(type), type);
        }
    }
}

}  // namespace npu::sim
