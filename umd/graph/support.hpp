// SPDX-License-Identifier: MIT
// The one support check. Whatever it accepts compiles, for a device of any configuration.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Programs store these values.
enum class Placement : std::uint8_t {
    Unsupported = 0,
    Device = 1,
    Host = 2,  // one of the library's named host operators, which strict mode allows
};

struct Support {
    Placement placement;
    std::string reason;  // why the node is not on the device
};

// The kind of node that stands for one which an importer could not map. The check refuses it, and
// gives its attribute `reason`.
inline constexpr std::string_view kRefusal = "unsupported";

Support check_support(const Graph& graph, const Node& node);

// A row of the operator table.
struct OperatorSummary {
    std::string kind;
    std::string description;               // with its inputs and attributes
    std::vector<std::string> constraints;  // each a sentence
    Placement placement;
};

// Sorted by kind.
std::vector<OperatorSummary> operator_table();

}  // namespace npu::umd
