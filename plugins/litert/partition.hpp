// SPDX-License-Identifier: MIT
// Decides which operators run on the NPU, and in which groups.
#pragma once

#include <map>

#include "plugins/kit/kernel_files.hpp"
#include "plugins/litert/subgraph.hpp"

namespace npu::litert {

// Operators that become one program, and one node of LiteRT's.
struct Partition {
    Indices nodes;
    std::vector<Operator> operators;  // theirs, after any that only widen their weights
    Indices inputs;                   // neither constants nor variables
    Indices variables;
    Indices outputs;
    std::span<const std::byte> file;  // the model, for the subgraphs that operators call
    kit::KernelFiles kernels;
};

// What branches, loops, resource variables and custom operators need.
struct Control {
    std::span<const std::byte> file;
    std::string refusal;  // why all but custom operators stay on the CPU, if so
    kit::KernelFiles kernels;
};

struct Partitioning {
    std::map<int, Placement> placement;  // by node
    std::vector<Partition> partitions;
    Indices nodes;  // of all the partitions
};

// Every partition compiles at the shapes that its inputs have now, or at typical ones if these are
// yet to be given.
Partitioning partition(TfLiteContext& context, const std::vector<Operator>& operators,
                       const Control& control);

}  // namespace npu::litert
