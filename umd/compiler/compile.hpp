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

// The device to compile for.
struct Target {
    std::uint32_t sram_bytes = 2 << 20;
};

struct CompileOptions {
    // Names from optional_passes().
    std::set<std::string> disabled_passes;
    // If set, receives the graph as text after each pass.
    std::function<void(std::string_view pass, const std::string& text)> dump;
};

// The optimising passes, in the order in which they run.
std::vector<std::string_view> optional_passes();

// The same arguments give the same bytes. Throws Unsupported, naming the node and the reason, if
// the support check refuses a node.
Program compile(Graph graph, const Target& target, const CompileOptions& options = {});

}  // namespace npu::umd
