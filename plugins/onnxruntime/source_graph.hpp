// SPDX-License-Identifier: MIT
// What the provider needs to know of an OrtGraph. It lasts only as long as that graph.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

using Names = std::vector<std::string>;
using Ids = std::vector<std::uint32_t>;  // of values; NPU_NO_TENSOR for one that is left out

struct SourceValue : SourceTensor {
    std::optional<std::size_t> writer;  // a node
    bool is_output = false;

    bool is_constant() const { return role == NPU_ROLE_CONSTANT; }
    bool is_input() const { return !writer && !is_constant(); }
};

struct SourceNode {
    const OrtNode* handle;
    std::string name;
    std::string type;
    std::string domain;
    Ids inputs;  // and then what its subgraphs read
    Ids outputs;
    std::string provider;  // that took it in an earlier round, if any

    bool is_taken() const { return !provider.empty(); }
};

struct SourceGraph {
    explicit SourceGraph(const OrtGraph* graph);

    // The same for the library. It borrows the constants.
    Source source() const;

    std::int64_t opset = 0;
    std::string parent_type;        // of the node whose subgraph it is, if any
    std::vector<SourceNode> nodes;  // each after those that it reads from
    std::vector<SourceValue> values;
};

Names input_names(const OrtNode* node);
Names output_names(const OrtNode* node);

}  // namespace npu::ort
