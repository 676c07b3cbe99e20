// SPDX-License-Identifier: MIT
#include "umd/compiler/passes/dataflow.hpp"
#include "umd/compiler/passes/passes.hpp"

namespace npu::umd {

void narrow_weights(Graph& graph) {
    const Dataflow flow(graph);
    for (Node& node : graph.nodes) {
        const Node* cast = has_weights(node) ? flow.writer(node.inputs[1]) : nullptr;
        if (cast && cast->kind == "cast" &&
            graph.tensor(cast->outputs[0]).type == DataType::Float32 &&
            is_float(graph.tensor(cast->inputs[0]).type)) {
            node.inputs[1] = cast->inputs[0];
        }
    }
}

}  // namespace npu::umd
