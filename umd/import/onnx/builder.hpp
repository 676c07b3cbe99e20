// SPDX-License-Identifier: MIT
// Grows a graph node by node. Each node is checked as it comes, and what is known is computed at
// once, since ONNX works out its shapes with ordinary operators.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd::onnx {

class Builder {
public:
    // What the nodes and tensors that follow are called.
    const std::string& name() const { return name_; }
    void set_name(std::string name) { name_ = std::move(name); }

    // Adding anything moves the tensors.
    const Tensor& tensor(TensorId id) const { return graph_.tensor(id); }
    // Whether it depends on constants alone, though the compiler has yet to compute it.
    bool is_fixed(TensorId id) const { return origins_[id].fixed; }
    std::optional<Node> writer(TensorId id) const;

    TensorId add_tensor(Tensor tensor);
    TensorId constant(DataType type, Shape shape, SharedBytes data);
    // A list that a mapping has computed. A small file can ask for many, so their total is limited.
    TensorId table(DataType type, SharedBytes data);

    // Gives the node's output. Throws Unsupported, with the support check's reason, if it fails it.
    TensorId add(std::string kind, std::vector<TensorId> inputs, Attributes attributes,
                 DataType type, Quantization quantization = {});
    // The fp32 result that a 16-bit tensor was rounded from, or else the tensor itself.
    TensorId unrounded(TensorId id) const { return origins_[id].unrounded.value_or(id); }
    // Asking again gives the same tensor.
    TensorId transpose(TensorId id, const Integers& permutation);

    // A node that the support check refuses for this reason.
    void add_refusal(const std::string& reason, std::vector<TensorId> outputs);
    void add_output(TensorId id, const std::string& name);

    // Without the nodes that no output needs.
    Graph finish() &&;

private:
    struct Origin {
        std::optional<std::size_t> node;
        bool fixed;
        std::optional<TensorId> unrounded = {};
    };

    bool fold(const Node& node);
    TensorId add_node(Node node, DataType type, Quantization quantization);

    Graph graph_;
    std::string name_;
    std::size_t table_bytes_ = 0;
    std::vector<Origin> origins_;  // of each tensor
    std::map<std::pair<TensorId, Integers>, TensorId> transposes_;
};

}  // namespace npu::umd::onnx
