// SPDX-License-Identifier: MIT
// The one intermediate representation: front ends build it, passes rewrite it, lowering reads it.
#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "umd/graph/attributes.hpp"
#include "umd/graph/bytes.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd {

struct Tensor : TensorInfo {
    // Dense, row-major and of any alignment. A constant has its elements here, and so does any
    // other tensor once a builder has worked them out.
    SharedBytes data;

    bool is_constant() const { return role == TensorRole::Constant; }
};

// An index into Graph::tensors.
using TensorId = std::int32_t;
inline constexpr TensorId kNoTensor = -1;  // an optional input that is left out

struct Operator;
class KernelLibrary;
using KernelLibraries = std::vector<std::shared_ptr<const KernelLibrary>>;

struct Node {
    std::string kind;  // the name of an operator in umd/graph/operators/, or a kernel's kind
    std::string name;  // how messages and reports call it
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    Attributes attributes;
    const Operator* op = nullptr;  // the kind's definition, once the node is in a graph

    // Nodes that belong to this one. They read its inputs and write its outputs, and their other
    // results are private to them. A composite operator keeps its expansion here.
    std::list<Node> region;
};
using Nodes = std::list<Node>;

inline constexpr std::size_t kMaxNodes = 100'000;
inline constexpr std::size_t kMaxTensors = 500'000;

// Copies are cheap, since they share the constants' bytes. Adding to it moves nothing.
struct Graph {
    std::deque<Tensor> tensors;
    Nodes nodes;  // in the order of execution

    // The bound tensors of each role, in the order in which a run binds them.
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<TensorId> states;

    KernelLibraries kernels;  // the user's, which its nodes may name

    // Validates the tensor, and appends it to the list of its role.
    TensorId add_tensor(Tensor tensor);
    // Checks only that the tensors exist: the support check judges the rest.
    void add_node(Node node);

    const Tensor& tensor(TensorId id) const { return tensors[static_cast<std::size_t>(id)]; }
    Tensor& tensor(TensorId id) { return tensors[static_cast<std::size_t>(id)]; }

    // Throws InvalidModel unless each value is written once and before it is read, and blocks nest.
    void validate() const;
    // Puts each region in its node's place.
    void inline_regions();
    // Drops the nodes on which no output or state depends, but for those that `keep` picks.
    void remove_dead_nodes(bool (*keep)(const Node&) = nullptr);
};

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

    // A node's effects. Apart from these, only its inputs tie it to its place.
    bool reads_state() const;    // or a variable
    bool writes_memory() const;  // one of those or an output; so may a block that it controls
};

// The graph as text, a line for each node.
std::string to_string(const Graph& graph);

}  // namespace npu::umd
