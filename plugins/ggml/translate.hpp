// SPDX-License-Identifier: MIT
// From ggml's nodes to the NPU's graph.
#pragma once

#include <string>
#include <vector>

#include "plugins/ggml/builder.hpp"

namespace npu::ggml {

struct Translation {
    Graph graph;
    std::vector<Place> places;
};

// Throws if a node is unsupported.
Translation translate(const Split& split);

// Empty if the split compiles.
std::string why_unsupported(const Split& split);

}  // namespace npu::ggml
