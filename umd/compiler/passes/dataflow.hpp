// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

inline bool is_one_of(const Node& node, std::initializer_list<std::string_view> kinds) {
    return std::ranges::find(kinds, node.kind) != kinds.end();
}

inline bool has_weights(const Node& node) {
    return is_one_of(node,
                     {"conv_2d", "depthwise_conv_2d", "transpose_conv_2d", "fully_connected"});
}

// Which node writes each intermediate tensor, and how many read it.
class Dataflow {
public:
    explicit Dataflow(Graph& graph)
        : graph_(graph), writers_(graph.tensors.size()), readers_(graph.tensors.size()) {
        for (Node& node : graph.nodes) {
            for (const TensorId id : node.inputs) {
                if (id != kNoTensor) {
                    ++readers_[id];
                }
            }
            for (const TensorId id : node.outputs) {
                writers_[id] = &node;
            }
        }
    }

    // Null if the tensor is no intermediate, or if its writer reads a state, whose value depends on
    // where in the graph it is read.
    Node* writer(TensorId id) const {
        const auto is_state = [&](TensorId input) {
            return input != kNoTensor && graph_.tensor(input).role == TensorRole::State;
        };
        if (id >= std::ssize(writers_) || graph_.tensor(id).role != TensorRole::Intermediate ||
            std::ranges::any_of(writers_[id]->inputs, is_state)) {
            return nullptr;
        }
        return writers_[id];
    }

    // The writer, if the tensor has one reader, so that a pass may change or drop its value.
    Node* sole_source(TensorId id) const {
        return writer(id) && readers_[id] == 1 ? writer(id) : nullptr;
    }

    // Makes `source` write the output of `reader`, which is emptied. That output is not a state.
    void absorb(Node& source, Node& reader) {
        source.outputs = reader.outputs;
        source.name += " + " + reader.name;
        writers_[source.outputs[0]] = &source;
        reader.outputs.clear();
    }

private:
    Graph& graph_;
    std::vector<Node*> writers_;
    std::vector<int> readers_;
};

}  // namespace npu::umd
