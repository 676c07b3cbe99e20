// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/plan/plan.hpp"
#include "umd/graph/graph.hpp"

namespace npu::umd {

// Turns a graph of supported nodes into kernels. A kernel's layer is its node's index.
Plan lower(const Graph& graph);

}  // namespace npu::umd
