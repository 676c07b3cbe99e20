// SPDX-License-Identifier: MIT
// The one support check. Whatever it accepts compiles, for a device of any configuration.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Programs store these values.
enum class Placement : std::uint8_t {
    Unsupported = 0,
    Device = 1,
    Host = 2,  // only a layer of an older stored program, which has a HostStep for it
};

struct Support {
    Placement placement;
    std::string reason;  // why the node is not on the device
};

// The kind of node that stands for one which an importer could not map. The check refuses it, and
// gives its attribute `reason`.
inline constexpr std::string_view kRefusal = "unsupported";

// The node need not be in the graph, but its tensors must.
Support check_support(const Graph& graph, const Node& node);
// The same, which also completes the node.
Support settle(const Graph& graph, Node& node);
// Only the constraints, for a node that a builder has added.
Support check_completed(const Graph& graph, const Node& node);

}  // namespace npu::umd
