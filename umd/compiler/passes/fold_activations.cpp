// SPDX-License-Identifier: MIT
#include <cmath>

#include "umd/compiler/passes/dataflow.hpp"
#include "umd/compiler/passes/passes.hpp"

namespace npu::umd {

void fold_activations(Graph& graph) {
    Dataflow flow(graph);
    for (Node& clamp : graph.nodes) {
        Node* source = clamp.kind == "clamp" ? flow.sole_source(clamp.inputs[0]) : nullptr;
        if (!source || !(has_weights(*source) ||
                         is_one_of(*source, {"batch_matmul", "add", "sub", "mul", "div", "clamp",
                                             "max_pool_2d", "average_pool_2d"}))) {
            continue;
        }
        const Tensor& input = graph.tensor(clamp.inputs[0]);
        const Tensor& output = graph.tensor(clamp.outputs[0]);
        const double low = std::max(source->attributes.real("min", -HUGE_VAL),
                                    clamp.attributes.real("min", -HUGE_VAL));
        const double high = std::min(source->attributes.real("max", HUGE_VAL),
                                     clamp.attributes.real("max", HUGE_VAL));
        // A plain integer wraps before a clamp of its own, and would saturate in a folded one.
        const bool wraps = !is_float(input.type) && !input.quantization.present();
        if (input.type == output.type && input.quantization == output.quantization && !wraps &&
            output.role != TensorRole::State && low <= high) {
            source->attributes.set("min", low);
            source->attributes.set("max", high);
            flow.absorb(*source, clamp);
        }
    }
}

}  // namespace npu::umd
