// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {

inline constexpr std::uint32_t kMinSramBytes = 64 << 10;

// The device to compile for. Its speeds guide choices, and the program runs at any others too.
struct Target {
    std::uint32_t sram_bytes = 2 << 20;
    std::uint32_t macs_per_cycle = 2048;
    std::uint64_t clock_hz = 1'000'000'000;
    std::uint64_t bytes_per_second = 16'000'000'000;
};

// Lossy storage for the float weights of one family of layers, with a scale for each channel.
struct WeightFormat {
    int bits = 0;  // 8 or 4; 0 leaves the weights as they are
    // Narrows each channel's range to what gives the least error, which suits bell-shaped weights.
    bool clipped = false;
};

struct CompileOptions {
    WeightFormat convolution_weights;
    WeightFormat fully_connected_weights;
    bool compress_weights = false;  // lossless
    bool fp16_compute = false;      // fp32 weights and intermediates are stored as fp16
    bool fp16_outputs = false;
    // Large constants become Program::shared, in a layout that no shape changes.
    bool share_weights = false;

    // Names from optional_passes().
    std::set<std::string> disabled_passes;
    // Checks the graph after each pass, which finds a fault in the compiler where it is.
    bool verify = true;
    // If set, receives the graph as text after each pass.
    std::function<void(std::string_view pass, const std::string& text)> dump;
};

// The optimising passes, in the order in which they run.
std::vector<std::string_view> optional_passes();

// The same arguments give the same bytes. Throws Unsupported, naming the node and the reason, if
// the support check refuses a node.
Program compile(Graph graph, const Target& target, const CompileOptions& options = {});

}  // namespace npu::umd
