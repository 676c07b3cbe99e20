// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {

using Partition = std::vector<std::size_t>;

// Whether it is a branch or the body of a loop.
bool is_control_body(const SourceGraph& graph);

// For each node, why the device cannot run it; empty if it can.
std::vector<std::string> refusals_of(const SourceGraph& graph);

// The inputs for whose sizes or values a node is compiled, although they depend on the data.
struct Awaited {
    Ids sizes;
    Ids values;
};

// For each node. One that only needs those to be known loses its refusal. If `is_stored`, nothing
// can be compiled at run time, so only a custom operator, which the CPU cannot run, waits.
std::vector<Awaited> let_wait(const SourceGraph& graph, std::vector<std::string>& refusals,
                              const std::function<bool(const SourceNode&)>& is_custom,
                              bool is_stored);

// Groups the nodes that have no refusal, so that no path leaves a group and returns to it. A node
// that only prepares an operand for the CPU is given a refusal. One that waits comes in a later
// group than what it waits for.
std::vector<Partition> partitions(const SourceGraph& graph, std::vector<std::string>& refusals,
                                  const std::vector<Awaited>& awaited);

// The values that the device's nodes derive from shapes and constants alone. The importer needs to
// know these, so a partition that takes one as an input is compiled for its contents.
std::set<std::string> shape_values(const SourceGraph& graph,
                                   const std::vector<std::string>& refusals);

}  // namespace npu::ort
