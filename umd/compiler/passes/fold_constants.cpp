// SPDX-License-Identifier: MIT
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/evaluate.hpp"

namespace npu::umd {

void fold_constants(Graph& graph) {
    for (Node& node : graph.nodes) {
        if (fold_to_constant(graph, node)) {
            node.outputs.clear();
        }
    }
}

}  // namespace npu::umd
