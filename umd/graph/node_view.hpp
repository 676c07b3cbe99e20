// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// A node together with its graph, for code that asks about the node's tensors.
struct NodeView {
    const Graph& graph;
    const Node& node;

    bool has_input(std::size_t index) const {
        return index < node.inputs.size() && node.inputs[index] != kNoTensor;
    }
    const Tensor& input(std::size_t index = 0) const { return graph.tensor(node.inputs[index]); }
    const Tensor& output(std::size_t index = 0) const { return graph.tensor(node.outputs[index]); }
    const Attributes& attributes() const { return node.attributes; }
};

}  // namespace npu::umd
