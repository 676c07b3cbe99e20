// SPDX-License-Identifier: MIT
// What each operator requires. The support check and the operator table are both made from this.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "umd/graph/node_view.hpp"
#include "umd/graph/support.hpp"

namespace npu::umd {

struct Constraint {
    std::string_view rule;  // a sentence that is true of the nodes that pass
    bool (*holds)(const NodeView&);
};

struct Arity {
    std::size_t required;
    std::size_t most;
};

struct Operator {
    std::string_view kind;
    std::string_view description;
    Arity inputs;
    std::vector<std::string_view> attributes;
    // The shapes of the outputs. Throws, with a reason, if the inputs' shapes or the attributes
    // are wrong. It may not look at the outputs.
    std::vector<Shape> (*infer)(const NodeView&);
    // Checked in order, so each may rely on those before it and on `infer` having passed.
    std::vector<Constraint> constraints;
    Placement placement = Placement::Device;
};

using Operators = std::vector<Operator>;

// One for each file of umd/graph/operators/.
Operators activation_operators();
Operators arithmetic_operators();
Operators block_operators();
Operators conversion_operators();
Operators detection_operators();
Operators indexing_operators();
Operators layout_operators();
Operators lstm_operators();
Operators matrix_operators();
Operators picture_operators();
Operators reduction_operators();

// The shapes that a node's outputs must have. Throws, with a reason, if the node is malformed.
std::vector<Shape> infer_shapes(const Graph& graph, const Node& node);

}  // namespace npu::umd
