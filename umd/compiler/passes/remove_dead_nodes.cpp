// SPDX-License-Identifier: MIT
#include <algorithm>

#include "umd/compiler/passes/passes.hpp"

namespace npu::umd {

void remove_dead_nodes(Graph& graph) {
    std::vector<bool> needed(graph.tensors.size());
    for (std::size_t id = 0; id < needed.size(); ++id) {
        const TensorRole role = graph.tensors[id].role;
        needed[id] = role == TensorRole::Output || role == TensorRole::State;
    }
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (std::ranges::none_of(node->outputs, [&](TensorId id) { return needed[id]; })) {
            node->outputs.clear();
            continue;
        }
        for (const TensorId id : node->inputs) {
            if (id != kNoTensor) {
                needed[id] = true;
            }
        }
    }
    std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace npu::umd
