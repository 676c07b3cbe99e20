// SPDX-License-Identifier: MIT
// What the provider needs to know of an OrtGraph.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugins/kit/kernel_files.hpp"
#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

using Names = std::vector<std::string>;
using Ids = std::vector<std::uint32_t>;  // of values; NPU_NO_TENSOR for one that is left out

struct SourceValue : SourceTensor {
    std::optional<std::size_t> writer;  // a node
    bool is_output = false;
    bool is_outer = false;  // it belongs to a graph around this one

    bool is_constant() const { return role == NPU_ROLE_CONSTANT; }
    bool is_input() const { return !writer && !is_constant(); }
};

struct SourceGraph;

struct SourceNode {
    const OrtNode* handle;  // lasts only as long as its OrtGraph
    std::string type;
    SourceOperator op;
    Ids reads;  // its inputs, and then what its subgraphs read
    std::map<std::string, std::shared_ptr<const SourceGraph>> bodies;  // by their attributes' names
    std::string provider;  // that took it in an earlier round, if any

    bool is_taken() const { return !provider.empty(); }
};

// ONNX Runtime has a subgraph's partitions compiled before it offers the node that has the
// subgraph. These are those partitions, by the types of the nodes that have taken their places.
using InnerPartitions = std::map<std::string, std::shared_ptr<const SourceGraph>>;

struct SourceGraph {
    SourceGraph(const OrtGraph* graph, const InnerPartitions& inner, kit::KernelFiles files);

    // The same for the library. It borrows the constants.
    Source source() const;

    std::int64_t opset = 0;
    kit::KernelFiles kernels;
    std::string parent_type;        // of the node whose subgraph it is, if any
    std::vector<SourceNode> nodes;  // each after those that it reads from
    std::vector<SourceValue> values;
    // Of a node's body.
    Ids inputs;
    Ids outputs;
    // Holds the attributes' tensors and the bodies' own constants. Other constants stay ONNX
    // Runtime's.
    std::vector<std::shared_ptr<const void>> memory;

private:
    class Reader;
    SourceGraph() = default;
};

Names input_names(const OrtNode* node);
Names output_names(const OrtNode* node);

}  // namespace npu::ort
