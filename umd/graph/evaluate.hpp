// SPDX-License-Identifier: MIT
#pragma once

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Turns the output of a supported node into a constant, if all of the node's inputs are constants
// and the host can give the very bytes that the device would. It covers what converters leave
// behind: layout operators, conversions, and arithmetic and tests on shapes and batch-norm
// parameters. Returns whether it did; the node is then no longer needed.
bool fold_to_constant(Graph& graph, const Node& node);

}  // namespace npu::umd
