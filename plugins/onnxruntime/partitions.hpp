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

// Groups the nodes that have no refusal, so that no path leaves a group and returns to it. A node
// that only prepares an operand for the CPU is given a refusal. A custom operator that is refused
// because the size of an input depends on the data loses its refusal and starts a new group, which
// is compiled when that size is known.
std::vector<Partition> partitions(const SourceGraph& graph, std::vector<std::string>& refusals,
                                  const std::function<bool(const SourceNode&)>& is_custom);

// The values that the device's nodes derive from shapes and constants alone. The importer needs to
// know these, so a partition that takes one as an input is compiled for its contents.
std::set<std::string> shape_values(const SourceGraph& graph,
                                   const std::vector<std::string>& refusals);

}  // namespace npu::ort
