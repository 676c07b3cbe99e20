// SPDX-License-Identifier: MIT
// What the provider needs to know of an OrtGraph. It lasts only as long as that graph.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

using Names = std::vector<std::string>;

struct SourceValue {
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    std::optional<Shape> shape;  // a free dimension is negative
    Names dimension_names;
    const OrtValue* constant = nullptr;
    std::optional<std::size_t> writer;  // a node
    std::vector<std::size_t> readers;
    bool is_output = false;
};

struct SourceNode {
    const OrtNode* handle;
    std::string name;
    std::string type;
    std::string domain;
    Names inputs;  // an empty name is an optional one that is left out
    Names outputs;
    Names captures;        // what its subgraphs read
    std::string provider;  // that took it in an earlier round, if any

    bool is_taken() const { return !provider.empty(); }
};

struct SourceGraph {
    explicit SourceGraph(const OrtGraph* graph);

    std::int64_t opset = 0;
    std::string parent_type;        // of the node whose subgraph it is, if any
    std::vector<SourceNode> nodes;  // each after those that it reads from
    std::map<std::string, SourceValue> values;
};

Names input_names(const OrtNode* node);
Names output_names(const OrtNode* node);

}  // namespace npu::ort
