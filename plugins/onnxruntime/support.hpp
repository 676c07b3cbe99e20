// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {

// For each node, why the device cannot run it; empty if it can. The library's support check
// decides.
std::vector<std::string> refusals(const SourceGraph& graph);

}  // namespace npu::ort
