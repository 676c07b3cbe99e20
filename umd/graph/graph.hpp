// SPDX-License-Identifier: MIT
// The one intermediate representation: importers and plug-ins build it, the compiler consumes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "umd/graph/attributes.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd {

// Read-only bytes that keep their owner alive, so that constants can stay in the model's image.
struct SharedBytes {
    std::shared_ptr<const void> owner;
    std::span<const std::byte> bytes;

    static SharedBytes own(std::vector<std::byte> bytes);
};

struct Tensor : TensorInfo {
    SharedBytes data;  // a constant's elements: dense, row-major and of any alignment

    bool is_constant() const { return role == TensorRole::Constant; }
};

// An index into Graph::tensors.
using TensorId = std::int32_t;
inline constexpr TensorId kNoTensor = -1;  // an optional input that is left out

struct Node {
    std::string kind;  // the name of an operator in umd/graph/operators/
    std::string name;  // how messages and reports call it
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    Attributes attributes;
};

inline constexpr std::size_t kMaxNodes = 100'000;
inline constexpr std::size_t kMaxTensors = 500'000;

// Copies are cheap, since they share the constants' bytes.
struct Graph {
    std::vector<Tensor> tensors;
    std::vector<Node> nodes;  // in the order of execution

    // The bound tensors of each role, in the order in which a run binds them.
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<TensorId> states;

    // Validates the tensor, and appends it to the list of its role.
    TensorId add_tensor(Tensor tensor);
    // Checks only that the tensors exist: the support check judges the rest.
    void add_node(Node node);

    const Tensor& tensor(TensorId id) const { return tensors[static_cast<std::size_t>(id)]; }
    Tensor& tensor(TensorId id) { return tensors[static_cast<std::size_t>(id)]; }

    // Throws InvalidModel unless each value is written once and before it is read.
    void validate() const;
};

// The graph as text, a line for each node.
std::string to_string(const Graph& graph);

}  // namespace npu::umd
