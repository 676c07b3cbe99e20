// SPDX-License-Identifier: MIT
// Decides which operators run on the NPU, and in which groups.
#pragma once

#include <map>

#include "plugins/litert/subgraph.hpp"

namespace npu::litert {

// Operators that become one program, and one node of LiteRT's.
struct Partition {
    Indices nodes;
    std::vector<Operator> operators;  // theirs, after any that only widen their weights
    Indices inputs;                   // neither constants nor variables
    Indices variables;
    Indices outputs;
};

struct Partitioning {
    std::map<int, Placement> placement;  // by node
    std::vector<Partition> partitions;
    Indices nodes;  // of all the partitions
};

// Every partition compiles at the shapes that its inputs have now, or at typical ones if these are
// yet to be given.
Partitioning partition(TfLiteContext& context, const std::vector<Operator>& operators);

}  // namespace npu::litert
