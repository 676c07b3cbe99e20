// SPDX-License-Identifier: MIT
// STREAM_MATMUL: the MAC engine's float product, with weights that come from the feed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/weight_feed.hpp"

namespace npu::sim {

// One panel of weights times all the rows of the input.
struct StreamedPanel {
    static constexpr std::uint32_t kChannels = NPU_PANEL_CHANNELS;

    std::size_t channel_bytes() const { return conv.depth() * size_of(conv.mac.weights.type); }

    const Convolution& conv;
    Sram sram;
    const float* input;        // [m][k], from StreamSteps::widen_input
    const std::byte* weights;  // [kChannels][k]
    std::uint32_t channel;     // the first
};

namespace scalar {
void multiply_panel(const StreamedPanel& panel);
}

struct StreamSteps {
    // Writes whole vectors, so `rows` needs room for this many floats after its [m][k].
    static constexpr std::size_t kSlack = 16;

    void (*widen_input)(const Convolution& conv, Sram sram, float* rows) = nullptr;
    void (*multiply)(const StreamedPanel&) = scalar::multiply_panel;
};

class StreamEngine {
public:
    StreamEngine(Sram sram, WeightFeed& feed, StreamSteps steps)
        : sram_(sram), feed_(feed), steps_(steps) {}

    // The command is valid, and `region` is the address of the region that its weights name.
    void run(const npu_cmd_stream_matmul& command, JobMemory& memory, DeviceAddress region);

private:
    Sram sram_;
    WeightFeed& feed_;
    StreamSteps steps_;
    std::vector<float> input_;
};

}  // namespace npu::sim
